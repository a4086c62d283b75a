//! Screenshots and frames.

use crate::folder::Folder;

#[derive(PartialEq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub fn from_png(folder: &Folder, file: &str) -> Self {
        folder.tool("sh", &["-c", &format!("pngtopnm {file} | ppmtoppm >converted.ppm")]).succeeds();
        Self::from_ppm(folder, "converted.ppm")
    }

    pub fn from_ppm(folder: &Folder, file: &str) -> Self {
        let bytes = folder.read(file);
        let parts: Vec<&[u8]> = bytes.splitn(5, u8::is_ascii_whitespace).collect();
        let number = |digits| String::from_utf8_lossy(digits).parse().expect("a PPM starts with its size");
        Self { width: number(parts[1]), height: number(parts[2]), pixels: parts[4].as_chunks().0.to_vec() }
    }

    pub fn at(&self, column: usize, row: usize) -> [u8; 3] {
        self.pixels[row * self.width + column]
    }

    /// Where `part` is in this. Blending in another order may round each colour another way.
    pub fn find(&self, part: &Self) -> Option<(usize, usize)> {
        let is_at = |&(left, top): &(usize, usize)| {
            // The middle tells places apart sooner than the edge.
            let mut rows = (part.height / 2..part.height).chain(0..part.height / 2);
            rows.all(|row| {
                (0..part.width).all(|column| {
                    let mut pairs = self.at(left + column, top + row).into_iter().zip(part.at(column, row));
                    pairs.all(|(own, other)| own.abs_diff(other) <= 1)
                })
            })
        };
        let (across, down) = (self.width.checked_sub(part.width)?, self.height.checked_sub(part.height)?);
        (0..=down).flat_map(|top| (0..=across).map(move |left| (left, top))).find(is_at)
    }
}
