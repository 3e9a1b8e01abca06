//! Enums that users pick by name, on the command line or in a study file.

/// A name that is none of the possible ones.
#[derive(Debug, thiserror::Error)]
#[error("{given:?} is no {kind}; use one of {}", known.join(", "))]
pub struct UnknownName {
    given: String,
    kind: &'static str,
    known: Vec<&'static str>,
}

/// The value whose name is `given`, whatever its letter case and the blanks around it.
pub(crate) fn find<T: Copy>(
    given: &str,
    kind: &'static str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, UnknownName> {
    let found = all.iter().copied().find(|&value| name(value).eq_ignore_ascii_case(given.trim()));
    found.ok_or_else(|| UnknownName {
        given: given.to_owned(),
        kind,
        known: all.iter().copied().map(name).collect(),
    })
}

/// Implements `Display`, `FromStr` and serde's traits for a type that has `ALL` and `name`. One
/// value may have a second name.
macro_rules! by_name {
    ($type:ty, $kind:literal $(, $alias:literal => $value:expr)?) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::UnknownName;

            fn from_str(given: &str) -> Result<Self, Self::Err> {
                $(if given.trim().eq_ignore_ascii_case($alias) {
                    return Ok($value);
                })?
                $crate::named::find(given, $kind, &Self::ALL, Self::name)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Declares an enum of plain variants, each with the name that users type.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        pub enum $type:ident as $kind:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $type {
            /// Every value.
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            /// The name that users type.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        $crate::named::by_name!($type, $kind);
    };
}

pub(crate) use {by_name, named_enum};
