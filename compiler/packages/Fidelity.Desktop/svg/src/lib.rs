//! The functions of `clef_svg.h`, which describes them. Few systems package resvg's own C library.
//!
//! `unsafe` is for the pointers that C passes.

use std::cell::RefCell;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use resvg::tiny_skia::{PixmapMut, Transform};
use resvg::usvg::fontdb::{Database, Family, Query};
use resvg::usvg::{Options, Tree};

/// For `sans-serif`, where the family that the system names for it is not installed.
const SANS_SERIF: [&str; 4] = ["DejaVu Sans", "Noto Sans", "Liberation Sans", "Cantarell"];

static FONTS: LazyLock<Arc<Database>> = LazyLock::new(|| Arc::new(system_fonts()));

thread_local! {
    static FAILURE: RefCell<CString> = RefCell::default();
}

#[repr(C)]
pub struct Bounds {
    left: f32,
    top: f32,
    width: f32,
    height: f32,
}

/// # Safety
/// `path` ends in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clef_svg_open(path: *const c_char) -> Option<Box<Tree>> {
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    parse(&std::fs::read(path).map_err(fail).ok()?, path.parent())
}

/// # Safety
/// `text` ends in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clef_svg_parse(text: *const c_char) -> Option<Box<Tree>> {
    parse(unsafe { CStr::from_ptr(text) }.to_bytes(), None)
}

#[unsafe(no_mangle)]
pub extern "C" fn clef_svg_failure() -> *const c_char {
    FAILURE.with_borrow(|text| text.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn clef_svg_page(svg: &Tree) -> Bounds {
    Bounds { left: 0.0, top: 0.0, width: svg.size().width(), height: svg.size().height() }
}

#[unsafe(no_mangle)]
pub extern "C" fn clef_svg_content(svg: &Tree) -> Bounds {
    let bounds = svg.root().abs_bounding_box();
    Bounds { left: bounds.left(), top: bounds.top(), width: bounds.width(), height: bounds.height() }
}

/// # Safety
/// `pixels` has four bytes for each of `width` x `height`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clef_svg_render(svg: &Tree, view: Bounds, width: u32, height: u32, pixels: *mut u8) {
    let pixels = unsafe { std::slice::from_raw_parts_mut(pixels, 4 * width as usize * height as usize) };
    let scale = Transform::from_scale(width as f32 / view.width, height as f32 / view.height);
    if let Some(mut canvas) = PixmapMut::from_bytes(pixels, width, height) {
        resvg::render(svg, scale.pre_translate(-view.left, -view.top), &mut canvas);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clef_svg_free(svg: Option<Box<Tree>>) {
    drop(svg);
}

/// `folder` is where the files are that it links to.
fn parse(bytes: &[u8], folder: Option<&Path>) -> Option<Box<Tree>> {
    let options = Options { resources_dir: folder.map(Path::to_owned), fontdb: FONTS.clone(), ..Options::default() };
    Tree::from_data(bytes, &options).map(Box::new).map_err(fail).ok()
}

fn fail(error: impl ToString) {
    FAILURE.set(CString::new(error.to_string().replace('\0', " ")).unwrap_or_default());
}

/// resvg draws no text in a family that is missing, and its last resort is `serif`.
fn system_fonts() -> Database {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let installed = |family| fonts.query(&Query { families: &[family], ..Query::default() }).is_some();
    let first = fonts.faces().find_map(|face| Some(face.families.first()?.0.as_str()));
    let usual = SANS_SERIF.into_iter().find(|name| installed(Family::Name(name)));
    let stand_in = usual.or(first).unwrap_or_default().to_owned();
    let (has_sans_serif, has_serif) = (installed(Family::SansSerif), installed(Family::Serif));
    if !has_sans_serif {
        fonts.set_sans_serif_family(&stand_in);
    }
    if !has_serif {
        fonts.set_serif_family(stand_in);
    }
    fonts
}
