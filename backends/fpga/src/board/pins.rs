//! The pins that a design claims of its board.

use clef_front::diagnostic::{Code, Diagnostic, listed, nearest};
use clef_front::{Db, Loc};
use rustc_hash::FxHashMap;

use super::{Board, Pad, of_design};
use crate::design::{Port, Signal, clock, interface, top};
use crate::{DesignKey, Outcome, found};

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
