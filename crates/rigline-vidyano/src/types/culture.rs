//! How the cultures that rigline knows write numbers and dates. Patterns are .NET's.

#[derive(Debug)]
pub(crate) struct Culture {
    name: &'static str,
    pub decimal_mark: &'static str,
    pub group_mark: &'static str,
    /// With `n` for the amount.
    pub money: &'static str,
    pub short_date: &'static str,
    pub long_date: &'static str,
    pub short_time: &'static str,
    pub long_time: &'static str,
    /// Separated by spaces.
    pub months: &'static str,
}

const INVARIANT: Culture = Culture {
    name: "",
    decimal_mark: ".",
    group_mark: ",",
    money: "¤n",
    short_date: "MM/dd/yyyy",
    long_date: "dd MMMM yyyy",
    short_time: "HH:mm",
    long_time: "HH:mm:ss",
    months: "January February March April May June July August September October November December",
};

const DUTCH: Culture = Culture {
    name: "nl",
    decimal_mark: ",",
    group_mark: ".",
    money: "€\u{a0}n",
    short_date: "dd-MM-yyyy",
    long_date: "d MMMM yyyy",
    months: "januari februari maart april mei juni juli augustus september oktober november december",
    ..INVARIANT
};

static CULTURES: [Culture; 6] = [
    Culture {
        name: "en",
        money: "$n",
        short_date: "M/d/yyyy",
        long_date: "MMMM d, yyyy",
        short_time: "h:mm\u{202f}tt",
        long_time: "h:mm:ss\u{202f}tt",
        ..INVARIANT
    },
    Culture {
        name: "en-GB",
        money: "£n",
        short_date: "dd/MM/yyyy",
        long_date: "d MMMM yyyy",
        ..INVARIANT
    },
    DUTCH,
    Culture {
        name: "nl-BE",
        short_date: "d/MM/yyyy",
        ..DUTCH
    },
    Culture {
        name: "fr",
        group_mark: "\u{202f}",
        money: "n\u{a0}€",
        short_date: "dd/MM/yyyy",
        months: "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        ..DUTCH
    },
    Culture {
        name: "de",
        money: "n\u{a0}€",
        short_date: "dd.MM.yyyy",
        long_date: "d. MMMM yyyy",
        months: "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        ..DUTCH
    },
];

impl Culture {
    /// The culture of this name, else that of its language, else the invariant one.
    pub fn named(name: &str) -> &'static Self {
        let find = |name: &str| {
            CULTURES
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(name))
        };
        (find(name).or_else(|| find(name.split('-').next()?))).unwrap_or(&INVARIANT)
    }
}
