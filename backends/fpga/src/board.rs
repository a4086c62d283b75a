//! What the compiler takes from a `PlatformDescriptor`, and the pins that a design claims of it.

use clef_front::diagnostic::{Code, Diagnostic, listed, nearest};
use clef_front::types::{Ty, TyKind};
use clef_front::{Db, DefKey, Loc, Name};
use clef_middle::{Context, Reflected};
use rustc_hash::FxHashMap;

use crate::design::{Port, Signal, clock, interface, not_constant, top};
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

/// The pad of each port that has one, the clock's first.
#[salsa::tracked]
pub(crate) fn claims<'db>(db: &'db dyn Db, design: DesignKey<'db>) -> Outcome<Vec<(String, Pad)>> {
    let _span = tracing::info_span!("claims").entered();
    let (board, top, clock) = (found(of_design(db, design))?, found(top(db, design))?, found(clock(db, design))?);
    let head = Loc::head(design.def(db));
    let is_wired = |pad: &Pad| pad.package_pin == clock.pad.package_pin;
    let inputs = board.pins.iter().filter(|pin| pin.direction != "Output").map(|pin| &pin.pad);
    if !board.clocks.iter().map(|clock| &clock.pad).chain(inputs).any(is_wired) {
        let message = format!("this board has no clock at the package pin {}", clock.pad.package_pin);
        let hint = format!("its clocks are {}", listed(board.clocks.iter().map(|clock| &clock.name)));
        return Err(Box::new(Diagnostic::new(Code::BadPin, head, message, hint)));
    }
    let mut claims =
        Claims { board, head, pads: vec![(top.clock_port.clone(), clock.pad.clone())], users: FxHashMap::default() };
    claims.users.insert(&clock.pad.package_pin, ("the clock".to_owned(), head));
    claims.add(&top.input_ports, &found(interface(db, design))?.inputs, "Input")?;
    claims.add(&top.output_ports, &top.outputs, "Output")?;
    Ok(claims.pads)
}

struct Claims<'a> {
    board: &'a Board,
    head: Loc,
    pads: Vec<(String, Pad)>,
    /// By package pin, as a board may have two names for one.
    users: FxHashMap<&'a str, (String, Loc)>,
}

impl Claims<'_> {
    fn add(&mut self, ports: &[Port], signals: &[Signal], direction: &str) -> Outcome<()> {
        for port in ports {
            let (Some((name, _)), signal) = (port.pin, &signals[port.signal]) else { continue };
            let loc = signal.pins_at.filter(|loc| !loc.def.file.is_library()).unwrap_or(self.head);
            let wrong = |message, hint: &str| Box::new(Diagnostic::new(Code::BadPin, loc, message, hint));
            let Some(pin) = self.board.pins.iter().find(|pin| pin.name == name.as_str()) else {
                let known = || self.board.pins.iter().map(|pin| pin.name.as_str());
                let hint = match nearest(name.as_str(), known()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("its pins are {}", listed(known())),
                };
                return Err(wrong(format!("this board has no pin `{name}`"), &hint));
            };
            if pin.direction != direction && pin.direction != "InOut" {
                let [own, wanted] = [&pin.direction, direction].map(str::to_lowercase);
                let message = format!("`{name}` is an {own} of this board, and `{}` is an {wanted}", signal.name);
                return Err(wrong(message, "choose another pin, or move the field to the other record"));
            }
            let user = format!("`{}`", signal.name);
            if let Some((first, first_at)) = self.users.insert(&pin.pad.package_pin, (user.clone(), loc)) {
                let message =
                    format!("{first} and {user} both claim `{name}`, the package pin {}", pin.pad.package_pin);
                return Err(Box::new(
                    wrong(message, "give one of them another pin").related(first_at, "first claimed here"),
                ));
            }
            self.pads.push((port.name.clone(), pin.pad.clone()));
        }
        Ok(())
    }
}
