//! Two small session kinds, which between them use every way of adding a verb or a subject.

use std::time::Duration;

use rigline_report::Diagnostic;
use rigline_steps::*;

pub fn language() -> Language {
    Language::core().with(VERBS, SUBJECTS)
}

/// Remembers what it is told.
struct Parrot {
    name: String,
    said: Vec<Value>,
    is_alive: bool,
    journal: rigline_report::Journal,
}

impl Session for Parrot {
    const NOUN: &str = "a parrot";
    const OPENED_BY: &[&str] = &["HATCH", "ADOPT"];
}

impl Parrot {
    fn new(name: &Option<Name>, cx: &Context) -> Self {
        Self {
            name: name.as_ref().map_or("unnamed", Name::as_str).into(),
            said: Vec::new(),
            is_alive: true,
            journal: cx.journal().clone(),
        }
    }

    fn last_word(&self) -> Result<Value, Failure> {
        if !self.is_alive {
            let dead = Diagnostic::new("parrot-dead", "The parrot is no more.");
            return Err(dead.attach("cage", "a feather\n\x1b[2Janother").into());
        }
        let silent =
            || Failure::unavailable(Diagnostic::new("parrot-silent", "Nothing was said yet."));
        self.said.last().cloned().ok_or_else(silent)
    }
}

impl Drop for Parrot {
    fn drop(&mut self) {
        self.journal
            .output(format_args!("({} flies off)\n", self.name));
    }
}

struct Lamp;

impl Session for Lamp {
    const NOUN: &str = "a lamp";
    const OPENED_BY: &[&str] = &["LAMP"];

    fn snapshot(&self) -> serde_json::Map<String, serde_json::Value> {
        [("lit".into(), true.into())].into_iter().collect()
    }
}

const fn verb(syntax: &'static str, parse: fn(&mut Args) -> Result<Action, Diagnostic>) -> Verb {
    Verb {
        syntax,
        summary: "A toy.",
        statement_type: "ToyStmt",
        parse,
    }
}

const VERBS: &[Verb] = &[
    verb("HATCH [@name] [key=value…]", hatch),
    verb("ADOPT [@name]", |args| {
        let name = args.optional_name()?;
        Ok(Action::open(name.clone(), move |cx| {
            Ok(Parrot::new(&name, cx))
        }))
    }),
    verb("LAMP [@name]", |args| {
        Ok(Action::open(args.optional_name()?, |_| Ok(Lamp)))
    }),
    verb("SAY text [-> @var] [EXPECTING ERROR]", say),
    verb("DIE", |_| {
        Ok(Action::on(|parrot: &mut Parrot, _| {
            parrot.is_alive = false;
            Ok(())
        }))
    }),
    verb("PRINT [text]", |args| {
        let text = args.optional_text("some text")?;
        prints(move |cx| {
            Ok(format!(
                "{:?}",
                text.as_ref().map(|text| cx.text(text)).transpose()?
            ))
        })
    }),
    verb("PATH file", |args| {
        let file = args.text("a file")?;
        prints(move |cx| Ok(cx.path(&file)?.display().to_string()))
    }),
    verb("SETTINGS", |_| {
        prints(|cx| {
            let slow = cx.deadline_or(Duration::from_secs(300));
            let limits = (cx.deadline().limit(), slow.limit());
            Ok(format!(
                "{limits:?} {:?} {:?}",
                cx.mode(),
                cx.provided::<&str>()
            ))
        })
    }),
    verb("INTERRUPT", |_| {
        Ok(Action::new(|cx| {
            cx.deadline().cancel().cancel();
            Ok(())
        }))
    }),
];

const SUBJECTS: &[Subject] = &[
    Subject {
        syntax: "Said",
        summary: "The last thing said.",
        parse: |_| Ok(Probe::settled(|parrot: &mut Parrot, _| parrot.last_word())),
    },
    Subject {
        syntax: "Said",
        summary: "What a lamp says.",
        parse: |_| Ok(Probe::settled(|_: &mut Lamp, _| Ok(Value::Null))),
    },
    Subject {
        syntax: "Said.Ever",
        summary: "Anything said.",
        parse: |_| Ok(Probe::live(ever)),
    },
    Subject {
        syntax: "Bulb colour IS [NOT] LIT",
        summary: "Only the red one is.",
        parse: |args| {
            let colour = args.text("a colour")?;
            let lit =
                move |_: &mut Lamp, cx: &mut Context| Ok((&*cx.text(&colour)? == "red").into());
            Ok(Probe::settled(lit).flags(&["LIT"]))
        },
    },
];

fn prints(
    line: impl Fn(&mut Context) -> Result<String, Failure> + 'static,
) -> Result<Action, Diagnostic> {
    Ok(Action::new(move |cx| {
        let line = line(cx)?;
        cx.journal().output(line + "\n");
        Ok(())
    }))
}

fn hatch(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.optional_name()?;
    let (mut eggs, mut words) = (Parsed::known(1), Vec::new());
    while let Some(key) = args.key(&["eggs", "word"], &["word"])? {
        match key {
            "eggs" => eggs = args.parsed("a number of eggs", str::parse::<u8>)?,
            _ => words.push(args.text("a word")?),
        }
    }
    Ok(Action::open(name.clone(), move |cx| {
        if cx.get(&eggs)? == 0 {
            return Err(Failure::connection(Diagnostic::new(
                "no-eggs",
                "Nothing hatched.",
            )));
        }
        let mut parrot = Parrot::new(&name, cx);
        for word in &words {
            parrot.said.push(cx.value(word)?);
        }
        Ok(parrot)
    }))
}

fn say(args: &mut Args) -> Result<Action, Diagnostic> {
    let text = args.text("something to say")?;
    let result = args.result_variable()?;
    let expects_error = args.expecting_error()?;
    Ok(Action::on(move |parrot: &mut Parrot, cx| {
        let text = cx.text(&text)?;
        let refuses = &*text == "no";
        cx.journal()
            .action(&parrot.name, "say", &text, Duration::ZERO, !refuses);
        if refuses != expects_error {
            return Err(Diagnostic::new("parrot-refused", "The parrot bites.").into());
        }
        if text.is_empty() {
            cx.warn(Diagnostic::new("parrot-bored", "That says nothing."));
        }
        if let Some(variable) = &result {
            cx.set(variable, text.clone());
        }
        parrot.said.push(text.into());
        Ok(())
    }))
}

fn ever(parrot: &mut Parrot, _: &mut Context, check: &Check) -> Result<Seen, Failure> {
    if parrot.said.iter().any(|word| check.holds(word)) {
        return Ok(Seen::held());
    }
    let all: Vec<_> = parrot.said.iter().map(Value::to_text).collect();
    Ok(Seen::missed(parrot.last_word()?)
        .because("The parrot fell silent.")
        .attach("said", all.join("\n"))
        .hint(format!(
            "Sought {:?} or {:?}.",
            check.needle(),
            check.regex_source()
        )))
}
