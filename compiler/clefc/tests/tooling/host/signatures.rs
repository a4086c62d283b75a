//! Random signatures, called from Clef to C and back. The C compiler is the judge of the ABI.

use fastrand::Rng;

use crate::bindings::{ARM_COMPILERS, compile_for, manifest_linking};
use crate::folder::{Folder, MACHINES};

/// Each as C and as Clef name it, with the suffix of Clef's literals.
const NUMBERS: [(&str, &str, &str); 10] = [
    ("signed char", "sbyte", "y"),
    ("unsigned char", "byte", "uy"),
    ("short", "int16", "s"),
    ("unsigned short", "uint16", "us"),
    ("int", "int", ""),
    ("long long", "int64", "L"),
    ("float", "float32", ".5f"),
    ("double", "float", ".5"),
    ("float", "float32", ".5f"),
    ("double", "float", ".5"),
];

/// A type with one value of it.
struct Sample {
    c_type: String,
    clef_type: String,
    clef_value: String,
    /// The path to each number in it, and that number in C.
    leaves: Vec<(String, String)>,
}

struct Generator {
    random: Rng,
    c: String,
    clef: String,
    structs: usize,
    address_bits: u32,
}

impl Generator {
    fn number(&mut self, kind: usize) -> Sample {
        let (c_type, clef_type, suffix) = NUMBERS[kind];
        let whole = self.random.i32(if c_type.starts_with("unsigned") { 0..256 } else { -128..128 });
        let leaves =
            vec![(String::new(), format!("{whole}{}", suffix.get(..2).filter(|start| *start == ".5").unwrap_or("")))];
        Sample { c_type: c_type.into(), clef_type: clef_type.into(), clef_value: format!("({whole}{suffix})"), leaves }
    }

    fn nullable(&mut self) -> Sample {
        let address = if self.random.bool() { 0 } else { self.random.u64(1..1 << self.address_bits) };
        let clef_value = if address == 0 { "None".to_owned() } else { format!("(Some {address}n)") };
        let leaves = vec![(String::new(), format!("(void *){address}"))];
        Sample { c_type: "void *".into(), clef_type: "nativeint option".into(), clef_value, leaves }
    }

    /// Some structs have one kind of number throughout, as AArch64 passes those of floats in its own way.
    fn sample(&mut self, depth: u32, kind: Option<usize>) -> Sample {
        let any_kind = self.random.usize(..NUMBERS.len());
        match self.random.u32(..8) {
            0 if kind.is_none() => return self.nullable(),
            choice if choice < 4 + 3 * depth => return self.number(kind.unwrap_or(any_kind)),
            _ => {}
        }
        let kind = kind.or(self.random.bool().then_some(any_kind));
        let members: Vec<Sample> = (0..self.random.usize(1..=5)).map(|_| self.sample(depth + 1, kind)).collect();
        self.structs += 1;
        let name = format!("S{}", self.structs);
        let each = |text: &dyn Fn(String, &Sample) -> String| -> String {
            members.iter().enumerate().map(|(index, member)| text(format!("{name}_{index}"), member)).collect()
        };
        self.c += &format!(
            "typedef struct {{ {} }} {name};\n",
            each(&|field, member| format!("{} {field}; ", member.c_type))
        );
        self.clef +=
            &format!("type {name} = {{ {} }}\n", each(&|field, member| format!("{field}: {}; ", member.clef_type)));
        let clef_value = format!("{{ {} }}", each(&|field, member| format!("{field} = {}; ", member.clef_value)));
        let mut leaves = Vec::new();
        for (index, member) in members.into_iter().enumerate() {
            leaves.extend(member.leaves.into_iter().map(|(path, number)| (format!(".{name}_{index}{path}"), number)));
        }
        Sample { c_type: name.clone(), clef_type: name, clef_value, leaves }
    }

    /// C checks its arguments, passes them to Clef, and checks and passes on what that gives.
    fn function(&mut self, id: usize) {
        let parameters: Vec<Sample> = (0..self.random.usize(1..=12)).map(|_| self.sample(0, None)).collect();
        let result = self.sample(0, None);
        let each = |separator: &str, text: &dyn Fn(String, &Sample) -> String| {
            let texts = parameters.iter().enumerate().map(|(index, sample)| text(format!("p{index}"), sample));
            texts.collect::<Vec<_>>().join(separator)
        };
        let check = |name: String, sample: &Sample| -> String {
            sample.leaves.iter().map(|(path, number)| format!("assert({name}{path} == {number}); ")).collect()
        };
        let (c_result, c_list) = (&result.c_type, each(", ", &|name, sample| format!("{} {name}", sample.c_type)));
        self.c += &format!("{c_result} f{id}({c_list}, {c_result} (*back)({c_list})) {{\n{}\n", each("", &check));
        self.c += &format!(
            "{c_result} r = back({}); {} return r; }}\n",
            each(", ", &|name, _| name),
            check("r".into(), &result)
        );

        let list = each(" ", &|name, sample| format!("({name}: {})", sample.clef_type));
        let arrow = each("", &|_, sample| format!("{} -> ", sample.clef_type));
        let Sample { clef_type, clef_value, .. } = &result;
        self.clef += &format!(
            "[<FidelityExtern(\"./c.o\", \"f{id}\")>]\n\
             let f{id} {list} (back: FnPtr<{arrow}{clef_type}>) : {clef_type} = NativeDefault.zeroed ()\n\
             let back{id} {list} : {clef_type} =\n    assert ({})\n    {clef_value}\n\
             assert (f{id} {} (FnPtr.ofFunction back{id}) = {clef_value})\n",
            each(" && ", &|name, sample| format!("{name} = {}", sample.clef_value)),
            each(" ", &|_, sample| sample.clef_value.clone()),
        );
    }
}

/// `CLEFC_SIGNATURES` asks for more.
fn generated(address_bits: u32) -> Folder {
    let count = std::env::var("CLEFC_SIGNATURES").map_or(40, |text| text.parse().expect("a number"));
    let c = "void abort(void);\n#define assert(holds) if (!(holds)) abort()\n".into();
    let mut generator = Generator { random: Rng::with_seed(6), c, clef: String::new(), structs: 0, address_bits };
    (0..count).for_each(|id| generator.function(id));
    Folder::with(&[("c.c", &generator.c), ("main.clef", &(generator.clef + "printfn \"agreed\"\n"))])
}

fn built_with(compiler: &str, board: &str) -> Folder {
    let folder = generated(40);
    folder.tool(compiler, &["-O1", "-c", "c.c"]).succeeds();
    folder.clefc(&format!("build main.clef --board {board}")).succeeds();
    folder
}

#[test]
fn random_signatures_agree_with_the_c_compiler() {
    built_with("cc", "host").tool("targets/main", &[]).prints("agreed\n");
}

#[test]
fn random_signatures_agree_with_the_c_compiler_on_aarch64() {
    let folder = built_with("aarch64-linux-gnu-gcc", "linux-aarch64");
    folder.tool("qemu-aarch64", &["-L", "/usr/aarch64-linux-gnu", "targets/main"]).prints("agreed\n");
}

#[test]
fn random_signatures_agree_with_both_c_compilers_on_every_core() {
    let folder = generated(31);
    folder.write("app.fidproj", manifest_linking("main.clef", &["c.o"]));
    for (board, _) in MACHINES {
        for (compiler, goal) in ARM_COMPILERS.into_iter().zip(["size", "speed"]) {
            compile_for(&folder, compiler, board, "-O1 -c c.c");
            folder.clefc(&format!("run --board {board} --opt {goal}")).prints("agreed\n");
        }
    }
}
