//! `@uuid` and `@random`. With a seed they are the sequences that .NET's `Random` gives.

/// Keeps the two sequences of one seed apart.
const NUMBER_SEED_MASK: i32 = 0x9E37_79B9_u32 as i32;

pub(crate) struct Draws {
    uuids: Option<Subtractive>,
    numbers: Option<Subtractive>,
}

impl Draws {
    pub(crate) fn new(seed: Option<i32>) -> Self {
        Self {
            uuids: seed.map(Subtractive::new),
            numbers: seed.map(|seed| Subtractive::new(seed ^ NUMBER_SEED_MASK)),
        }
    }

    pub(crate) fn uuid(&mut self) -> String {
        let mut bytes: [u8; 16];
        if let Some(generator) = &mut self.uuids {
            bytes = std::array::from_fn(|_| generator.draw() as u8);
            // .NET stores the first three groups with the low byte first.
            for group in [0..4, 4..6, 6..8] {
                bytes[group].reverse();
            }
        } else {
            // A version 4 UUID.
            bytes = entropy();
            bytes[6] = bytes[6] & 0x0f | 0x40;
            bytes[8] = bytes[8] & 0x3f | 0x80;
        }
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        [
            &hex[..8],
            &hex[8..12],
            &hex[12..16],
            &hex[16..20],
            &hex[20..],
        ]
        .join("-")
    }

    /// A number of 62 bits.
    pub(crate) fn number(&mut self) -> i64 {
        match &mut self.numbers {
            Some(generator) => i64::from(generator.draw()) << 31 | i64::from(generator.draw()),
            None => (u64::from_ne_bytes(entropy()) >> 2) as i64,
        }
    }
}

fn entropy<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}

/// Knuth's subtractive generator. Slot 0 of the table is not used.
struct Subtractive {
    table: [i32; 56],
    front: usize,
    back: usize,
}

impl Subtractive {
    fn new(seed: i32) -> Self {
        let mut table = [0; 56];
        let (mut previous, mut next) = (161_803_398 - seed.saturating_abs(), 1);
        table[55] = previous;
        for step in 1..55 {
            table[21 * step % 55] = next;
            (previous, next) = (next, non_negative(previous.wrapping_sub(next)));
        }
        for _ in 0..4 {
            for slot in 1..=55 {
                table[slot] = non_negative(table[slot].wrapping_sub(table[1 + (slot + 30) % 55]));
            }
        }
        Self {
            table,
            front: 0,
            back: 21,
        }
    }

    fn draw(&mut self) -> i32 {
        self.front = self.front % 55 + 1;
        self.back = self.back % 55 + 1;
        let difference = self.table[self.front].wrapping_sub(self.table[self.back]);
        self.table[self.front] = non_negative(difference.min(i32::MAX - 1));
        self.table[self.front]
    }
}

fn non_negative(value: i32) -> i32 {
    if value < 0 { value + i32::MAX } else { value }
}
