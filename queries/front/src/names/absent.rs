//! Names that F# and C programmers reach for, with the reason that each is missing and a way forward.

use crate::diagnostic::Code;

/// The code, message and hint for a path that does not resolve, if it is a well-known one.
pub(super) fn explain(path: &str) -> Option<(Code, String, &'static str)> {
    let not_yet = |what, hint| Some((Code::NotImplemented, format!("{what} are not available yet"), hint));
    let never = |what, hint| Some((Code::NotInClef, format!("Clef has no {what}"), hint));
    let spelt_otherwise = |hint| Some((Code::UnknownName, format!("Clef has no `{path}`"), hint));
    let later = |hint| Some((Code::NotImplemented, format!("`{path}` is not available yet"), hint));
    match path {
        "float" | "float32" | "double" | "single" | "sqrt" | "decimal" => {
            not_yet("floating-point numbers", "use integers, scaled to fixed point")
        }
        "list" | "List" | "seq" | "Seq" | "Map" | "Set" | "ResizeArray" | "Array2D" => {
            not_yet("collections other than arrays", "use an array")
        }
        "Lazy" => not_yet("lazy values", "use a function that takes `()`"),
        "ref" | "byref" | "inref" | "incr" | "decr" => not_yet("references", "use a record with a mutable field"),
        "Array.filter" | "Array.choose" | "Array.collect" | "Array.concat" | "Array.distinct" | "Array.partition"
        | "Array.takeWhile" | "Array.toList" | "Array.ofList" | "Array.ofSeq" | "Array.toSeq" => {
            later("loop over the elements, or use `Array.fold`")
        }
        "String.concat" | "String.replicate" | "String.init" | "String.map" | "String.substring" => {
            later("print the pieces one by one, or work on an array of bytes")
        }
        "LanguagePrimitives" => later("write a literal, or convert with `int` and `enum`"),
        "sizeof" | "nameof" => later("write the constant out"),
        "Unchecked" => later("write the value out, or use an option"),
        "Checked" => later("compute in a wider type, and test the result"),
        "Printf" | "stdout" | "stderr" => later("use `printf`, `eprintf` or the module `Console`"),
        "hash" => later("compute a hash from the parts of the value"),
        "obj" | "box" | "unbox" | "typeof" => never("`obj` and no reflection", "use a union, or a generic function"),
        "raise" | "exn" | "Failure" | "reraise" => {
            never("exceptions", "return a `Result` for what can fail, or stop the program with `failwith`")
        }
        "System.Console" => spelt_otherwise("write `Console.writeln text` or `printfn`"),
        "==" => spelt_otherwise("compare with `=`"),
        "!=" => spelt_otherwise("write `<>` for \"not equal\""),
        "^" => spelt_otherwise("write `^^^` for exclusive or, and `pown` for a power"),
        "**" => spelt_otherwise("write `pown value exponent`"),
        "+=" | "-=" | "*=" | "/=" | "|=" | "&=" | "^=" | "<<=" | "++" => {
            spelt_otherwise("to update a variable, write it out, as in `total <- total + 1`")
        }
        "break" | "continue" => {
            spelt_otherwise("use `while` with a condition, or a `let rec` that stops calling itself")
        }
        _ => None,
    }
}
