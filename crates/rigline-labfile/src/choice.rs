//! Attributes whose value is one of a few words.

/// Declares an enum that is written as a string or a symbol. A variant's first word is its name.
macro_rules! choice {
    ($(#[$doc:meta])* $visibility:vis enum $name:ident {
        $($variant:ident = $word:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $(#[doc = concat!("`", $word, "`")] #[serde(rename = $word)] $variant,)+
        }

        impl std::str::FromStr for $name {
            type Err = rigline_report::Diagnostic;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                match word {
                    $($word $(| $alias)* => Ok(Self::$variant),)+
                    _ => Err($crate::choice::none_of(word, &[$($word, $($alias,)*)+])),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(match self { $(Self::$variant => $word,)+ })
            }
        }

        impl $crate::read::FromValue for $name {
            fn from_value(value: &$crate::syntax::Value) -> Result<Self, rigline_report::Diagnostic> {
                $crate::read::word(value)?.parse()
            }
        }
    };
}

pub(crate) use choice;

pub(crate) fn none_of(word: &str, words: &[&str]) -> rigline_report::Diagnostic {
    let message = format!("'{word}' is not one of: {}.", words.join(", "));
    crate::problems::invalid(message).suggesting(word, words)
}
