//! Names that F# and C programmers reach for, with the reason that each is missing and a way forward.

use crate::diagnostic::Code;

/// The code, message and hint for a path that does not resolve, if it is a well-known one.
pub(super) fn explain(path: &str) -> Option<(Code, String, &'static str)> {
    let not_yet = |what, hint| Some((Code::NotImplemented, format!("{what} are not available yet"), hint));
    let never = |what, hint| Some((Code::NotInClef, format!("Clef has no {what}"), hint));
    let spelt_otherwise = |hint| Some((Code::UnknownName, format!("Clef has no `{path}`"), hint));
    let later = |hint| Some((Code::NotImplemented, format!("`{path}` is not available yet"), hint));
    match path {
        "decimal" | "bigint" => never("`decimal` and no `bigint`", "use `float`, or integers scaled to fixed point"),
        "Array2D" => not_yet("rectangular arrays", "use one array and compute the index, or an array of arrays"),
        "sizeof" | "nameof" => later("write the constant out"),

        "Checked" => later("compute in a wider type, and test the result"),
        "Printf" | "stdout" | "stderr" => later("use `printf`, `eprintf` or the module `Console`"),
        "obj" | "box" | "unbox" | "typeof" => never("`obj` and no reflection", "use a union, or a generic function"),
        "raise" | "exn" | "Failure" | "reraise" => {
            never("exceptions", "return a `Result` for what can fail, or stop the program with `failwith`")
        }
        "async" => spelt_otherwise("write the whole computation in `async { }`"),
        "task" | "Task" | "Async.AwaitTask" | "Async.StartAsTask" | "Thread" | "System.Threading" | "lock" => {
            never("threads and no .NET tasks", "use `async { }` with `Async.Start` and `Async.Sleep`")
        }
        "Async.Catch" => never("exceptions", "return a `Result` from the computation"),
        "CancellationTokenSource" | "Async.CancellationToken" | "Async.Choice" => {
            later("cancel a computation with `Async.Race` or `Async.WithTimeout`")
        }
        "MailboxProcessor" | "Async.FromContinuations" | "Async.AwaitEvent" => {
            later("wait for a queue or a flag with `Async.Until`, or use an `Async.Signal`")
        }
        "Random" | "System.Random" => {
            spelt_otherwise("write a generator, such as xorshift, and seed it from the hardware")
        }
        "TimeSpan" | "System.TimeSpan" | "Stopwatch" | "System.Diagnostics" => spelt_otherwise(
            "write a duration as `100<ms>` or `250<us>`, and read the clock with `Time.microseconds ()`",
        ),
        "System.DateTime" => spelt_otherwise("use the module `DateTime`, which counts milliseconds"),
        "SortedDictionary" | "SortedList" | "SortedSet" | "PriorityQueue" => {
            spelt_otherwise("use a `Map` or a `Set`, which are ordered")
        }
        "LinkedList" => spelt_otherwise("use a list, a `Queue` or a `ResizeArray`"),
        "Option.ofObj" | "Option.toObj" | "isNull" | "Nullable" => never("`null`", "use the option itself"),
        "Console.ReadLine" => spelt_otherwise("write `Console.readln ()`"),
        "System.Console" | "Console.WriteLine" | "Console.Write" => {
            spelt_otherwise("write `Console.writeln text` or `printfn`")
        }
        "==" => spelt_otherwise("compare with `=`"),
        "!=" => spelt_otherwise("write `<>` for \"not equal\""),
        "^" => spelt_otherwise("write `^^^` for exclusive or, and `pown` for a power"),

        "+=" | "-=" | "*=" | "/=" | "|=" | "&=" | "^=" | "<<=" | "++" => {
            spelt_otherwise("to update a variable, write it out, as in `total <- total + 1`")
        }
        "break" | "continue" => {
            spelt_otherwise("use `while` with a condition, or a `let rec` that stops calling itself")
        }
        _ => None,
    }
}
