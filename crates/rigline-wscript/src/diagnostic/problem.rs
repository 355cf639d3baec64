//! Everything the compiler can complain about, and the words it uses.

use super::{Report, Severity};
use crate::source::Span;

/// Declares each problem with its severity, code, title, label and, if it has one, a standing hint.
macro_rules! problems {
    ($(
        $severity:ident $code:literal $name:ident $(($($field:ident),+))? =>
            $title:literal, $label:literal $(, $hint:literal)?;
    )+) => {
        pub(crate) enum Problem<'a> {
            $($name $(($(problems!(@text $field 'a)),+))?,)+
        }

        impl Problem<'_> {
            pub(super) const CODES: &'static [&'static str] = &[$($code),+];

            pub(super) fn report(self, span: Span) -> Report {
                match self {
                    $(Self::$name $(($($field),+))? => Report {
                        severity: Severity::$severity,
                        code: $code,
                        title: format!($title),
                        labels: vec![(span, format!($label))],
                        hint: None $(.or(Some(format!($hint))))?,
                    },)+
                }
            }
        }
    };
    (@text $field:ident $life:lifetime) => { &$life str };
}

problems! {
    // Files and modules.
    Error "unreadable-file" UnreadableFile(path, why) =>
        "cannot read {path}: {why}",
        "needed here";
    Error "bad-config" BadConfig(why) =>
        "wscript.toml is not valid",
        "{why}",
        "it may set `src_roots` and `interfaces`, each to a list of paths";
    Error "unknown-module" UnknownModule(name) =>
        "there is no module `{name}`",
        "not found",
        "`use {name}` takes a built-in module, or {name}.wscript beside this file or in a `src_roots` folder";
    Error "module-not-imported" ModuleNotImported(name) =>
        "module `{name}` is not imported",
        "used here",
        "add `use {name}` at the top of the file";
    Error "module-renamed" ModuleRenamed(old, new) =>
        "this file is already imported as `{old}`",
        "imported again as `{new}`",
        "a file has one module name in the whole program";

    // Tokens.
    Error "stray-character" StrayCharacter(text) =>
        "`{text}` is not part of wscript",
        "unexpected character";
    Error "unclosed" Unclosed(what, end) =>
        "this {what} is never closed",
        "`{end}` is missing";
    Error "bad-escape" BadEscape(text) =>
        "`{text}` is not an escape",
        "unknown escape",
        "write `\\\\` for a backslash; the escapes are \\n \\t \\r \\0 \\\\ \\\" \\' and \\u{{HEX}}";
    Error "bad-char" BadChar =>
        "single quotes hold exactly one character",
        "not one character",
        "strings take double quotes";
    Error "bad-number" BadNumber(why) =>
        "this number cannot be read",
        "{why}";
    Error "bad-hole" BadHole =>
        "a brace in this string starts a hole, but no expression follows",
        "the hole starts here",
        "write `{{{{` and `}}}}` for plain braces, as in shell, JSON or regex text";

    // Grammar.
    Error "syntax" Expected(wanted, found) =>
        "expected {wanted}, found {found}",
        "expected {wanted}";
    Error "too-deep" TooDeep =>
        "this code is nested too deeply",
        "the limit is reached here",
        "move the inner part into a function or a variable";
    Error "interface-only" InterfaceOnly(what) =>
        "{what} belongs in an interface file",
        "not allowed in a script";
    Error "script-only" ScriptOnly(what) =>
        "{what} belongs in a script",
        "not allowed in an interface file";
    Error "bad-attribute" BadAttribute(name) =>
        "`{name}` cannot be used here",
        "unknown or misplaced",
        "a struct or enum can take `#[derive(Eq, Ord, Clone, Display)]`";

    // Declarations.
    Error "duplicate" Duplicate(what, name) =>
        "{what} `{name}` appears twice",
        "here it is again";
    Error "unknown-name" Unknown(what, name) =>
        "unknown {what} `{name}`",
        "not found";
    Error "unknown-member" NoMember(owner, what, name) =>
        "`{owner}` has no {what} `{name}`",
        "unknown {what}";
    Error "type-arguments" TypeArguments(name, wanted, found) =>
        "`{name}` takes {wanted}",
        "it is given {found}";
    Error "trait-as-type" TraitAsType(name) =>
        "`{name}` is a trait, not a type",
        "a type is needed",
        "write `dyn {name}` for any value that implements it";
    Error "not-dyn" NotDyn(name) =>
        "`{name}` cannot be used with `dyn`",
        "only a script's own traits can";
    Error "misplaced-generics" MisplacedGenerics =>
        "only top-level functions can be generic",
        "remove these parameters";
    Error "unused-type-parameter" UnusedTypeParameter(name) =>
        "`{name}` does not occur in the signature",
        "it could never be inferred",
        "use it in a parameter or in the return type";
    Error "bad-bound" BadBound(name) =>
        "`{name}` cannot be a bound",
        "unknown bound",
        "a type parameter takes one of `Eq`, `Ord` and `Clone`";
    Error "misplaced-self" MisplacedSelf(why) =>
        "{why}",
        "here";
    Error "bad-impl-target" BadImplTarget(name) =>
        "`{name}` cannot have this `impl`",
        "not allowed",
        "structs and enums declared by the script can; its unit families can have methods and `Display`";
    Error "missing-method" MissingMethod(owner, signature) =>
        "this `impl {owner}` is incomplete",
        "`{signature}` is missing";
    Error "wrong-signature" WrongSignature(owner, signature) =>
        "this method does not match `{owner}`",
        "it must be `{signature}`";
    Error "bad-derive" BadDerive(name, why) =>
        "cannot derive `{name}`",
        "{why}";
    Error "bad-unit-family" BadUnitFamily(why) =>
        "this unit family is not valid",
        "{why}";
    Error "not-constant" NotConstant =>
        "this is not a constant of the right type",
        "use literals, earlier units and `+ - * /`";

    // Types of expressions.
    Error "type-mismatch" Mismatch(wanted, found) =>
        "expected `{wanted}`, found `{found}`",
        "this is `{found}`";
    Error "missing-value" MissingValue(wanted) =>
        "this block must end in a value of type `{wanted}`",
        "it ends without one",
        "end it with an expression, with no `;` after it";
    Error "missing-else" MissingElse(ty) =>
        "this `if` has no `else`",
        "so it cannot yield `{ty}`",
        "add an `else`, or end the block with `;` to drop the value";
    Error "type-needed" TypeNeeded(what) =>
        "the type of {what} is not known",
        "it must be known here",
        "add a type annotation, as in `let names: List[string] = []` or `|n: int|`";
    Error "type-too-large" TypeTooLarge =>
        "a type in this function is too large to work out",
        "in this function",
        "name its parts with structs, or annotate the variables";
    Error "bad-operator" BadOperator(op, ty) =>
        "`{op}` does not work on `{ty}`",
        "not defined for this type";
    Error "unmet-bound" UnmetBound(ty, need) =>
        "`{ty}` cannot be {need}",
        "required here";
    Error "argument-count" ArgumentCount(name, wanted, found) =>
        "{name} takes {wanted}",
        "it is given {found}";
    Error "not-callable" NotCallable(ty) =>
        "`{ty}` is not a function",
        "it cannot be called";
    Error "not-a-value" NotAValue(what, name) =>
        "{what} `{name}` is not a value",
        "it can only be called",
        "wrap it in a closure, as in `|x| {name}(x)`";
    Error "not-indexable" NotIndexable(ty) =>
        "`{ty}` cannot be indexed",
        "no `[…]` for this type";
    Error "not-iterable" NotIterable(ty) =>
        "cannot loop over `{ty}`",
        "`for` takes a range, list, map or string";
    Error "not-assignable" NotAssignable =>
        "cannot assign to this",
        "not a variable, field, list element or map entry";
    Error "ambiguous-method" AmbiguousMethod(name, first, second) =>
        "`{name}` is a method of both `{first}` and `{second}`",
        "either could be meant",
        "rename one, or go through a `dyn` variable";
    Error "needs-self" NeedsSelf(name) =>
        "`{name}` cannot be called through `dyn`",
        "its signature mentions `Self`",
        "declare it with the `dyn` type instead";
    Error "wrong-form" WrongForm(name, form) =>
        "`{name}` is not written this way",
        "write `{form}`";
    Error "missing-fields" MissingFields(owner, fields) =>
        "some fields of `{owner}` are left out",
        "missing {fields}";
    Error "opaque-type" OpaqueType(name) =>
        "`{name}` is a handle that only the host can make or open",
        "use its methods instead";
    Error "misplaced-range" MisplacedRange =>
        "a range can only be looped over",
        "use it in `for x in a..b`";
    Error "outside-loop" OutsideLoop(keyword) =>
        "`{keyword}` is outside a loop",
        "no loop encloses it in this function or closure";
    Error "bad-try" BadTry(ty) =>
        "`?` does not work on `{ty}`",
        "it needs an `Option` or a `Result`";
    Error "try-return" TryReturn(passed, returns) =>
        "`?` cannot leave a function that returns `{returns}`",
        "this may return {passed}",
        "change the return type, or use `match` or `.expect(\"…\")`";
    Error "bad-unit" BadUnit(why) =>
        "this quantity is not valid",
        "{why}";
    Error "bad-format" BadFormat(why) =>
        "this format is not valid",
        "{why}";

    // Patterns.
    Error "non-exhaustive" NonExhaustive(value) =>
        "this `match` misses some values",
        "no arm takes `{value}`",
        "add an arm for it, or `_ => …` for all the rest";
    Error "match-too-large" MatchTooLarge =>
        "this `match` has too many combinations to check",
        "here",
        "end it with `_ => …`, or split it";
    Error "let-needs-else" LetNeedsElse =>
        "a `let` with a pattern needs an `else`",
        "this is not a plain name",
        "add `else {{ return }}`, or use `match`";
    Error "else-falls-through" ElseFallsThrough =>
        "the `else` of a `let` must not reach its end",
        "this block can finish",
        "end it with `return`, `break` or `continue`";
    Error "uneven-bindings" UnevenBindings(name) =>
        "`{name}` is not bound in every alternative",
        "this one differs from the first";

    Warning "unused-result" UnusedResult =>
        "this `Result` is dropped, so a failure goes unnoticed",
        "it may be an `Err`",
        "handle it with `?`, `.expect(\"…\")` or `match`, or drop it on purpose with `let _ = …`";
    Warning "unreachable-arm" UnreachableArm =>
        "this arm is never taken",
        "earlier arms take all its values";
    Warning "irrefutable" Irrefutable =>
        "this pattern always matches",
        "so the other branch is never taken";
    Warning "format-will-fault" FormatWillFault(why) =>
        "this format faults when it runs",
        "{why}";
    Warning "bad-key" BadKey(ty) =>
        "this map faults when it is given a key",
        "`{ty}` cannot be a key",
        "keys are `int`, `bool`, `char` or `string`";
}
