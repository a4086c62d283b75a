//! Why a path resolves to nothing, and what to write in its place.

use super::absent;
use super::resolver::{Container, Resolver};
use super::scope::Namespace;
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::hir::Path;
use crate::types::Primitive;
use crate::{ModulePath, Name};

impl Resolver<'_> {
    /// `locals` are further names that an unqualified path could have meant.
    pub fn explain<Place>(mut self, path: &Path, locals: &[Name], place: Place) -> Diagnostic<Place> {
        let text = dotted(&path.segments);
        let known = (1..path.segments.len())
            .take_while(|&length| !self.containers_at(&path.segments[..length]).is_empty())
            .count();
        let wanted = path.segments[known];
        let is_last = known + 1 == path.segments.len();
        let mut candidates = self.names_near(&path.segments[..known], path.namespace, is_last);
        candidates.extend(locals.iter().filter(|_| known == 0).map(|local| local.as_str()));

        self.sees_hidden = true;
        if let Some(target) = self.resolve(path).targets.first() {
            return self.hidden(target.def, &text, place);
        }
        if let Some((code, message, hint)) = absent::explain(&dotted(&path.segments[..=known])) {
            return Diagnostic::new(code, place, message, hint);
        }
        let noun = match path.namespace {
            _ if !is_last && (known > 0 || wanted.as_str().starts_with(char::is_uppercase)) => "module",
            Namespace::Value | Namespace::Static => "name",
            Namespace::Pattern => "case",
            Namespace::Type => "type",
            Namespace::Label => "record field",
        };
        let message = match known {
            0 => format!("there is no {noun} `{wanted}`"),
            _ => format!("`{}` has no {noun} `{wanted}`", dotted(&path.segments[..known])),
        };
        let hint = if let Some(owner) = self.owner_of(path.namespace, wanted).filter(|_| known == 0 && is_last) {
            format!("write `{}.{wanted}`", owner.name().map_or("", Name::as_str))
        } else if let Some(near) = nearest(wanted.as_str(), candidates) {
            format!("did you mean `{near}`?")
        } else {
            "define it above this line, or `open` the module that has it".to_owned()
        };
        Diagnostic::new(Code::UnknownName, place, message, hint).labelled("not found")
    }

    pub fn explain_import<Place>(mut self, path: &[Name], place: Place) -> Diagnostic<Place> {
        let (parent, wanted) = path.split_at(path.len().saturating_sub(1));
        let near =
            wanted.first().and_then(|name| nearest(name.as_str(), self.names_near(parent, Namespace::Type, false)));
        self.sees_hidden = true;
        let hint = match near {
            _ if !self.modules_named(path).is_empty() => ORDER_HINT.to_owned(),
            _ if path.first().is_some_and(|name| name.as_str() == "System") => {
                "Clef has no .NET libraries, and its own need no `open`".to_owned()
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => "check the name, and that its file is listed in `[build] sources`".to_owned(),
        };
        Diagnostic::new(Code::UnknownName, place, format!("there is no module `{}`", dotted(path)), hint)
            .labelled("not found")
    }

    fn hidden<Place>(&self, def: crate::DefId, text: &str, place: Place) -> Diagnostic<Place> {
        let own_position = self.scope.positions.get(&def).copied();
        let is_seen = self.project.is_none_or(|index| index.sees(self.file, def.file));
        if own_position == Some(self.position) {
            used_in_own_definition(text, place)
        } else if own_position > Some(self.position) {
            let hint = "move its definition above this one, or join the two with `let rec` and `and`";
            Diagnostic::new(Code::UnknownName, place, format!("`{text}` is defined further down"), hint)
        } else if !is_seen {
            let message = format!("`{text}` is defined in {}, which this file cannot see", def.file.path());
            Diagnostic::new(Code::UnknownName, place, message, ORDER_HINT)
        } else {
            let hint = "remove `private` or `internal` from its definition, or use what its module makes public";
            Diagnostic::new(Code::Inaccessible, place, format!("`{text}` is not accessible from here"), hint)
                .labelled(format!("restricted by `{}`", def.module))
        }
    }

    /// A module or type of this file that has `name`. The least by text, so that the choice is stable.
    fn owner_of(&self, namespace: Namespace, name: Name) -> Option<ModulePath> {
        self.scope.owners(namespace, name).min_by_key(ToString::to_string)
    }

    /// The names that may follow `qualifier`.
    fn names_near(&self, qualifier: &[Name], namespace: Namespace, is_last: bool) -> Vec<&'static str> {
        let open = self.open.iter().map(|open| Container { path: open.path, file: None });
        let containers = if qualifier.is_empty() { open.collect() } else { self.containers_at(qualifier) };
        let mut names: Vec<&str> = Vec::new();
        for container in containers {
            for file in container.file.into_iter().chain(self.declaring_files(container.path, true)) {
                let scopes = self.scopes_of(file);
                names.extend(scopes.flat_map(|scope| scope.names(container.path, namespace)).map(Name::as_str));
            }
            if !is_last {
                names.extend(self.project.iter().flat_map(|index| index.children(container.path)).map(Name::as_str));
            }
        }
        if qualifier.is_empty() && !is_last {
            names.extend(self.view.db.gateway().library_modules().map(Name::as_str));
        } else if qualifier.is_empty() && namespace == Namespace::Type {
            names.extend(Primitive::names());
        }
        names
    }
}

pub(crate) fn used_in_own_definition<Place>(name: &str, place: Place) -> Diagnostic<Place> {
    let hint = "write `let rec` to let a function call itself";
    Diagnostic::new(Code::UnknownName, place, format!("`{name}` is used inside its own definition"), hint)
}

const ORDER_HINT: &str = "a file sees the files before it in `[build] sources`, and the packages in `[dependencies]`";

fn dotted(path: &[Name]) -> String {
    path.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(".")
}
