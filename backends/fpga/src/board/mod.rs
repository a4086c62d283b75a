//! What the compiler takes from a `PlatformDescriptor`.

mod pins;

use clef_front::diagnostic::{Code, Diagnostic, listed};
use clef_front::types::{Ty, TyKind};
use clef_front::{Db, DefKey, Loc, Name};
use clef_middle::{Context, Reflected};
use rustc_hash::FxHashMap;

pub(crate) use self::pins::claims;
use crate::design::not_constant;
use crate::{DesignKey, Outcome, found};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Board {
    pub description: String,
    pub family: Family,
    /// As the family's tools name it.
    pub device: String,
    pub package: String,
    pub speed_grade: String,
    pub(crate) clocks: Vec<Clock>,
    pins: Vec<Pin>,
    serial: Option<Serial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Ice40Hx,
    Ice40Lp,
    Ice40UltraPlus,
    Series7,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Clock {
    pub name: String,
    pub hertz: u64,
    pub pad: Pad,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pad {
    pub package_pin: String,
    pub standard: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Pin {
    name: String,
    pad: Pad,
    direction: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Serial {
    pub tx: Name,
    pub baud: u64,
}

/// nextpnr's names for the devices of each iCE40 family.
const ICE40: [(Family, &[&str]); 3] = [
    (Family::Ice40Hx, &["hx1k", "hx4k", "hx8k"]),
    (Family::Ice40Lp, &["lp384", "lp1k", "lp4k", "lp8k"]),
    (Family::Ice40UltraPlus, &["up3k", "up5k"]),
];
const DIRECTIONS: [&str; 3] = ["Input", "Output", "InOut"];

pub fn is_descriptor(ty: Ty) -> bool {
    matches!(ty.kind(), TyKind::Named(def, _) if def.file.is_library() && def.name.as_str() == "PlatformDescriptor")
}

pub fn board<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Outcome<&'db Board> {
    found(platform(db, key))
}

pub(crate) fn of_design<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> &'db Outcome<Board> {
    platform(db, DefKey::of(db, design.board(db)))
}

#[salsa::tracked]
fn platform<'db>(db: &'db dyn Db, key: DefKey<'db>) -> Outcome<Board> {
    let _span = tracing::info_span!("platform").entered();
    let def = key.def(db);
    let context = Context::new(db, def);
    let ty = context.view.signature(def).map_or_else(Ty::unit, |signature| signature.ty);
    let value = context.reflect(def, ty).map_err(|stop| not_constant(def, stop))?;
    let hint = "`docs/hardware.md` describes an FPGA board";
    Ok(read(&value).map_err(|message| Diagnostic::new(Code::BadBoard, Loc::head(def), message, hint))?)
}

/// This and the next stop an edit to a pin from reaching the logic.
#[salsa::tracked]
pub(crate) fn serial<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Option<Serial> {
    of_design(db, design).as_ref().ok()?.serial.clone()
}

#[salsa::tracked(returns(copy))]
pub(crate) fn family<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Family {
    crate::checked(of_design(db, design)).family
}

fn read(value: &Reflected) -> Result<Board, String> {
    let device = word(value, "Device")?.to_lowercase();
    let device = device.strip_prefix("ice40").unwrap_or(&device);
    let family = ICE40.iter().find(|(_, devices)| devices.contains(&device)).map(|entry| entry.0);
    let family = family.or(device.starts_with("xc7").then_some(Family::Series7)).ok_or_else(|| {
        let known = listed(ICE40.iter().flat_map(|entry| entry.1));
        format!("the device `{device}` is neither an `xc7...` nor one of {known}")
    })?;
    let uarts = list(value, "Uarts");
    let grouped = list(value, "Groups").iter().flat_map(|group| list(group, "Pins"));
    let lines = uarts.iter().flat_map(|uart| ["Tx", "Rx"].map(|line| uart.field(line))).flatten();
    let pins: Vec<Pin> =
        grouped.chain(list(value, "DedicatedPins")).chain(lines).map(Pin::read).collect::<Result<_, _>>()?;
    let mut by_name = FxHashMap::default();
    if let Some(pin) = pins.iter().find(|&pin| *by_name.entry(&pin.name).or_insert(pin) != pin) {
        return Err(format!("two different pins are named `{}`", pin.name));
    }
    let serial = |uart: &Reflected| {
        Some(Serial { tx: Name::new(text(uart.field("Tx")?, "LogicalName")), baud: number(uart, "DefaultBaud") })
    };
    Ok(Board {
        description: text(value, "DisplayName").to_owned(),
        family,
        device: device.to_owned(),
        package: word(value, "Package")?.to_lowercase(),
        speed_grade: word(value, "SpeedGrade")?,
        clocks: list(value, "Clocks").iter().map(Clock::read).collect::<Result<_, _>>()?,
        serial: uarts.first().and_then(serial),
        pins,
    })
}

impl Clock {
    pub(crate) fn read(value: &Reflected) -> Result<Self, String> {
        const FASTEST: u64 = 2_000_000_000;
        let (name, hertz) = (text(value, "Name").to_owned(), number(value, "FrequencyHz"));
        if !(1..=FASTEST).contains(&hertz) {
            return Err("a clock needs a `FrequencyHz` from 1 Hz to 2 GHz".to_owned());
        }
        Ok(Self { name, hertz, pad: Pad::read(value)? })
    }
}

impl Pad {
    fn read(value: &Reflected) -> Result<Self, String> {
        Ok(Self { package_pin: word(value, "PackagePin")?, standard: word(value, "Standard")? })
    }
}

impl Pin {
    fn read(value: &Reflected) -> Result<Self, String> {
        let [name, direction] = ["LogicalName", "Direction"].map(|field| text(value, field).to_owned());
        if !DIRECTIONS.contains(&direction.as_str()) {
            return Err(format!("the `Direction` of `{name}` is none of {}", listed(DIRECTIONS)));
        }
        Ok(Self { name, pad: Pad::read(value)?, direction })
    }
}

fn text(record: &Reflected, field: &str) -> &'static str {
    if let Some(Reflected::Text(text)) = record.field(field) { text.as_str() } else { "" }
}

/// These go into constraints and scripts as they are.
fn word(record: &Reflected, field: &str) -> Result<String, String> {
    let text = text(record, field);
    let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_word.then(|| text.to_owned()).ok_or_else(|| format!("a `{field}` is letters, digits, `_` and `-`, not {text:?}"))
}

fn number(record: &Reflected, field: &str) -> u64 {
    if let Some(&Reflected::Integer(number)) = record.field(field) { number.try_into().unwrap_or(0) } else { 0 }
}

fn list<'a>(record: &'a Reflected, field: &str) -> &'a [Reflected] {
    if let Some(Reflected::Array(elements)) = record.field(field) { elements } else { &[] }
}
