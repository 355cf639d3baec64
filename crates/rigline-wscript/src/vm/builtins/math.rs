//! The `math` module.

use super::Native::{self, Plain};
use crate::vm::trap::Trap;

pub(super) fn function(name: &str) -> Option<Native> {
    macro_rules! float_methods {
        ($($method:ident)+) => {
            match name {
                $(stringify!($method) => Plain(|_, args| Ok(args.float(0).$method().into())),)+
                _ => return None,
            }
        };
    }
    Some(match name {
        "min" => Plain(|_, args| Ok(args.float(0).min(args.float(1)).into())),
        "max" => Plain(|_, args| Ok(args.float(0).max(args.float(1)).into())),
        "pow" => Plain(|_, args| Ok(args.float(0).powf(args.float(1)).into())),
        "atan2" => Plain(|_, args| Ok(args.float(0).atan2(args.float(1)).into())),
        "clamp" => Plain(|_, args| {
            let (low, high) = (args.float(1), args.float(2));
            if low <= high {
                Ok(args.float(0).clamp(low, high).into())
            } else {
                Err(Trap::BadClamp(low, high).into())
            }
        }),
        "lerp" => Plain(|_, args| {
            Ok((args.float(0) + (args.float(1) - args.float(0)) * args.float(2)).into())
        }),
        "iabs" => Plain(|_, args| Ok(args.int(0).wrapping_abs().into())),
        "isignum" => Plain(|_, args| Ok(args.int(0).signum().into())),
        "imin" => Plain(|_, args| Ok(args.int(0).min(args.int(1)).into())),
        "imax" => Plain(|_, args| Ok(args.int(0).max(args.int(1)).into())),
        "iclamp" => Plain(|_, args| Ok(args.int(0).min(args.int(2)).max(args.int(1)).into())),
        "rand" => Plain(|_, _| Ok(fastrand::f64().into())),
        "rand_range" => Plain(|_, args| {
            let range = args.int(0)..args.int(1);
            Ok(if range.is_empty() {
                range.start
            } else {
                fastrand::i64(range)
            }
            .into())
        }),
        _ => {
            float_methods!(abs floor ceil round trunc exp ln log2 log10
                sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh signum)
        }
    })
}
