//! For each interface a type, and a module with its requests, its events and its constants.

use indexmap::IndexMap;

use super::{Argument, Enum, Interface, Interfaces, Kind, Message};
use crate::source::{Names, Source, capitalised, identifier, string, word};

/// What the generated code names, and so a protocol's names must not hide.
const OWN_TYPES: [&str; 2] = ["Wire", "Event"];
const OWN_VALUES: [&str; 8] = ["self", "table", "listen", "forget", "kind", "ignore", "int", "interfaceVersion"];

struct Writer<'a> {
    interfaces: &'a Interfaces,
    /// The Clef name of each interface, and of each that they only mention.
    types: IndexMap<&'a str, String>,
}

pub(super) fn write(package: &str, interfaces: &Interfaces) -> String {
    let messages = interfaces.values().flat_map(|interface| interface.requests.iter().chain(&interface.events));
    let mentioned = messages.flat_map(|message| &message.arguments).filter_map(|argument| argument.interface.as_ref());
    let (mut names, mut types) = (Names::without(&OWN_TYPES), IndexMap::new());
    for name in interfaces.keys().chain(mentioned) {
        types.entry(name.as_str()).or_insert_with(|| names.claim(&pascal_case(name)));
    }
    let writer = Writer { interfaces, types };

    let mut source = Source::new();
    source.line(format!("module {package}.Protocols\n\nopen {package}\n"));
    for (name, ty) in &writer.types {
        source.doc(interfaces.get(*name).map_or("", |interface| &interface.summary));
        source.line(format!("type {ty} = {{ {ty}_address: nativeint }}"));
    }
    writer.tables(&mut source);
    for (index, (name, interface)) in interfaces.iter().enumerate() {
        source.gap();
        source.nested(format!("module {} =", writer.types[name.as_str()]), |source| {
            writer.interface(source, index, name, interface)
        });
    }
    source.text
}

impl Writer<'_> {
    fn tables(&self, source: &mut Source) {
        source.gap();
        source.nested("let private descriptions : Wire.Description[] = [|", |source| {
            for (name, interface) in self.interfaces {
                source.nested("Wire.Description(", |source| {
                    source.line(format!("{}, {},", string(name), interface.version as i32));
                    for (messages, end) in [(&interface.requests, "|],"), (&interface.events, "|])")] {
                        source.nested("[|", |source| {
                            messages.iter().for_each(|message| source.line(self.description(message)))
                        });
                        source.line(end);
                    }
                });
            }
            source.line("|]");
        });
        source.gap();
        source.line("let private tables = lazy (Wire.tablesOf descriptions)");
        source.line("let private table (index: int) : nativeint = Wire.tableAt tables.Value index");
    }

    /// Its signature has a letter for each argument on the wire, and its list the index of each one's interface.
    fn description(&self, message: &Message) -> String {
        let mut signature = if message.since > 1 { message.since.to_string() } else { String::new() };
        let mut indexes = Vec::new();
        for argument in &message.arguments {
            if is_of_any_interface(argument) {
                signature += "su";
                indexes.extend(["-1", "-1"].map(String::from));
            }
            signature.extend(argument.may_be_null.then_some('?'));
            signature.push(char::from(argument.kind as u8));
            indexes.push(self.index(argument).map_or("-1".to_owned(), |index| index.to_string()));
        }
        format!("Wire.Message({}, \"{signature}\", [| {} |])", string(&message.name), indexes.join("; "))
    }

    fn index(&self, argument: &Argument) -> Option<usize> {
        self.interfaces.get_index_of(argument.interface.as_ref()?)
    }

    fn type_of(&self, argument: &Argument) -> Option<&String> {
        self.types.get(argument.interface.as_deref()?)
    }

    fn interface(&self, source: &mut Source, index: usize, name: &str, interface: &Interface) {
        let ty = &self.types[name];
        source.nested(format!("let Interface : Wire.Interface<{ty}> = {{"), |source| {
            source.line(format!("Name = {}", string(name)));
            source.line(format!("Version = {}u", interface.version));
            source.line(format!("Table = (fun () -> table {index})"));
            source.line(format!("OfAddress = (fun address -> {{ {ty}_address = address }})"));
            source.line("}");
        });
        source.gap();
        source.doc("Frees the object on this side, and tells the compositor nothing.");
        source.line(format!("let forget (self: {ty}) : unit = Wire.forget self.{ty}_address"));
        if !interface.events.is_empty() {
            self.events(source, ty, &interface.events);
        }
        let mut names = Names::without(&OWN_VALUES);
        for (opcode, request) in interface.requests.iter().enumerate() {
            self.request(source, ty, &names.claim(&camel_case(&request.name)), opcode, request);
        }
        let mut names = Names::without(&OWN_TYPES);
        for enumeration in interface.enums.iter().filter(|enumeration| !enumeration.entries.is_empty()) {
            constants(source, &names.claim(&pascal_case(&enumeration.name)), enumeration);
        }
    }

    fn request(&self, source: &mut Source, ty: &str, name: &str, opcode: usize, request: &Message) {
        let mut names = Names::without(&OWN_VALUES);
        let (mut parameters, mut values) = (format!("(self: {ty})"), Vec::new());
        for argument in &request.arguments {
            if is_of_any_interface(argument) {
                parameters += " (kind: Wire.Interface<'Created>) (interfaceVersion: uint32)";
                values.extend(["Wire.Text(Some kind.Name)", "Wire.Word(int interfaceVersion)"].map(String::from));
            }
            let name = names.claim(&camel_case(&argument.name));
            if argument.kind != Kind::NewObject {
                parameters += &format!(" ({name}: {})", self.value_type(argument, argument.may_be_null));
            }
            values.push(self.sent(argument, &name));
        }
        let send = |table: &str, version: &str| {
            let (values, is_last) = (values.join("; "), request.is_destructor);
            format!("Wire.send self.{ty}_address {opcode}u {table} {version} {is_last} [| {values} |]")
        };
        let own_version = format!("(Wire.versionOf self.{ty}_address)");
        let created = request.arguments.iter().find(|argument| argument.kind == Kind::NewObject);
        let (result, body) = match created.map(|argument| self.type_of(argument).zip(self.index(argument))) {
            None => ("unit", format!("{} |> ignore", send("0n", &own_version))),
            Some(None) => ("'Created", format!("{} |> kind.OfAddress", send("(kind.Table ())", "interfaceVersion"))),
            Some(Some((made, index))) => {
                (made.as_str(), format!("{{ {made}_address = {} }}", send(&format!("(table {index})"), &own_version)))
            }
        };
        source.gap();
        document(source, request);
        source.nested(format!("let {name} {parameters} : {result} ="), |source| source.line(body));
    }

    fn value_type(&self, argument: &Argument, may_be_null: bool) -> String {
        let ty = match argument.kind {
            Kind::Int | Kind::File => "int",
            Kind::Unsigned => "uint32",
            Kind::Fixed => "float",
            Kind::Text => "string",
            Kind::Bytes => "byte[]",
            Kind::Object | Kind::NewObject => self.type_of(argument).map_or("nativeint", String::as_str),
        };
        if may_be_null { format!("option<{ty}>") } else { ty.to_owned() }
    }

    fn sent(&self, argument: &Argument, name: &str) -> String {
        let address = self.type_of(argument).map(|ty| format!(".{ty}_address")).unwrap_or_default();
        match argument.kind {
            Kind::Int | Kind::File => format!("Wire.Word {name}"),
            Kind::Unsigned => format!("Wire.Word(int {name})"),
            Kind::Fixed => format!("Wire.Fixed {name}"),
            Kind::Text if argument.may_be_null => format!("Wire.Text {name}"),
            Kind::Text => format!("Wire.Text(Some {name})"),
            Kind::Bytes => format!("Wire.Bytes {name}"),
            Kind::Object if argument.may_be_null => {
                format!("Wire.Object(if {name}.IsSome then {name}.Value{address} else 0n)")
            }
            Kind::Object => format!("Wire.Object {name}{address}"),
            Kind::NewObject => "Wire.Object 0n".to_owned(),
        }
    }

    fn events(&self, source: &mut Source, ty: &str, events: &[Message]) {
        let mut names = Names::default();
        let cases: Vec<String> = events.iter().map(|event| names.claim(&pascal_case(&event.name))).collect();
        source.gap();
        source.line("[<RequireQualifiedAccess>]");
        source.nested("type Event =", |source| {
            for (case, event) in cases.iter().zip(events) {
                document(source, event);
                source.line(format!("| {case}{}", self.fields(event)));
            }
        });
        source.gap();
        source.doc("From now on, `handler` gets each event of the object as the display dispatches it.");
        source.nested(format!("let listen (self: {ty}) (handler: Event -> unit) : unit ="), |source| {
            source.nested(format!("Wire.listen self.{ty}_address (fun opcode values ->"), |source| {
                source.line("match opcode with");
                for (opcode, (case, event)) in cases.iter().zip(events).enumerate() {
                    let values = event.arguments.iter().enumerate().map(|(index, found)| self.received(found, index));
                    let values = values.collect::<Vec<_>>().join(", ");
                    let fields = if values.is_empty() { values } else { format!("({values})") };
                    let after = if event.is_destructor { "; forget self" } else { "" };
                    source.line(format!("| {opcode}u -> handler (Event.{case}{fields}){after}"));
                }
                source.line("| _ -> ())");
            });
        });
    }

    /// Any object can be missing from an event, as this side may have destroyed it meanwhile.
    fn fields(&self, event: &Message) -> String {
        let mut names = Names::default();
        let field = |argument: &Argument| {
            let ty = self.value_type(argument, argument.may_be_null || argument.kind == Kind::Object);
            format!("{}: {ty}", names.claim(&camel_case(&argument.name)))
        };
        let fields = event.arguments.iter().map(field).collect::<Vec<_>>().join(" * ");
        if fields.is_empty() { fields } else { format!(" of {fields}") }
    }

    fn received(&self, argument: &Argument, index: usize) -> String {
        let wrapped = |address: &str| match self.type_of(argument) {
            Some(ty) => format!("{{ {ty}_address = {address} }}"),
            None => address.to_owned(),
        };
        match argument.kind {
            Kind::Int | Kind::File => format!("Wire.wordAt values {index}"),
            Kind::Unsigned => format!("uint32 (Wire.wordAt values {index})"),
            Kind::Fixed => format!("Wire.fixedAt values {index}"),
            Kind::Text if argument.may_be_null => format!("Wire.optionalTextAt values {index}"),
            Kind::Text => format!("Wire.textAt values {index}"),
            Kind::Bytes => format!("Wire.bytesAt values {index}"),
            Kind::Object => format!("Wire.objectAt values {index} (fun address -> {})", wrapped("address")),
            Kind::NewObject => wrapped(&format!("Wire.addressAt values {index}")),
        }
    }
}

/// Such an object goes over the wire after its interface's name and version, as in `wl_registry.bind`.
fn is_of_any_interface(argument: &Argument) -> bool {
    argument.kind == Kind::NewObject && argument.interface.is_none()
}

fn document(source: &mut Source, message: &Message) {
    source.doc(&message.summary);
    if message.since > 1 {
        source.doc(&format!("Since version {}.", message.since));
    }
    if message.is_destructor {
        source.doc("The object is gone afterwards.");
    }
}

fn constants(source: &mut Source, name: &str, enumeration: &Enum) {
    let mut names = Names::default();
    source.gap();
    source.doc(&enumeration.summary);
    source.nested(format!("module {name} ="), |source| {
        for entry in &enumeration.entries {
            source.doc(&entry.summary);
            source.line(format!("[<Literal>] let {} = {}", names.claim(&pascal_case(&entry.name)), word(entry.value)));
        }
    });
}

/// `xdg_wm_base` gives `XdgWmBase`.
fn pascal_case(name: &str) -> String {
    let word = |word: &str| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    };
    capitalised(&name.split('_').map(word).collect::<String>())
}

fn camel_case(name: &str) -> String {
    let name = pascal_case(name);
    identifier(&(name[..1].to_lowercase() + &name[1..]))
}
