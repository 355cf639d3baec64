//! Fonts from font files, and from the firmware and programs that embed them.

use std::io::Read;

use flate2::read::GzDecoder;
use memchr::memmem;

use super::bitmap::{Bitmap, TALLEST, WIDEST};
use super::font::{Font, index};

/// Nothing is unpacked beyond this many bytes.
const LARGEST_UNPACKED: usize = 32 << 20;

/// Code page 437, less its ASCII part.
const CP437_LOW: &str = "\0☺☻♥♦♣♠•◘○◙♂♀♪♫☼►◄↕‼¶§▬↨↑↓→←∟↔▲▼";
const CP437_HIGH: &str = "⌂ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\0";

/// The GUID that opens an LZMA section of UEFI firmware.
const LZMA_SECTION: [u8; 16] = 0xcf03_94d7_7bdc_6e9d_4259_3914_ee4e_5898_u128.to_le_bytes();

/// A narrow UEFI glyph: a character, an attribute byte and 19 rows.
const UEFI_RECORD: usize = 22;

/// The bytes hold no font that rigline can use.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "no bitmap font found; give a PSF or PF2 file with cells of at most {WIDEST}x{TALLEST}, a VGA BIOS or UEFI firmware"
)]
pub struct FontError;

impl Font {
    /// The fonts in a Linux console font (PSF, gzipped or not), a GRUB font (PF2), UEFI firmware,
    /// or any binary with PC font tables in it, such as a VGA BIOS.
    pub fn parse(bytes: &[u8]) -> Result<Vec<Self>, FontError> {
        let mut unpacked = Vec::new();
        let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
            let mut reader = GzDecoder::new(bytes).take(LARGEST_UNPACKED as u64);
            reader.read_to_end(&mut unpacked).map_err(|_| FontError)?;
            &unpacked
        } else {
            bytes
        };
        let fonts = match bytes {
            [0x36, 0x04, ..] => Vec::from_iter(psf1(bytes)),
            [0x72, 0xb5, 0x4a, 0x86, ..] => Vec::from_iter(psf2(bytes)),
            [b'F', b'I', b'L', b'E', ..] => Vec::from_iter(pf2(bytes)),
            _ if bytes.get(40..44) == Some(b"_FVH") => Vec::from_iter(uefi(bytes)),
            _ => pc_tables(bytes),
        };
        if fonts.is_empty() {
            Err(FontError)
        } else {
            Ok(fonts)
        }
    }
}

fn fits(width: usize, height: usize) -> Option<()> {
    ((1..=WIDEST).contains(&width) && (1..=TALLEST).contains(&height)).then_some(())
}

fn cp437() -> Vec<String> {
    CP437_LOW
        .chars()
        .chain(' '..='~')
        .chain(CP437_HIGH.chars())
        .map(String::from)
        .collect()
}

/// Glyphs that lie one after another, each with the characters that it stands for.
fn table(rows: &[u8], width: usize, height: usize, names: &[String]) -> Font {
    let bitmaps = rows
        .chunks_exact(width.div_ceil(8) * height)
        .map(|rows| Bitmap::from_bytes(rows, width));
    let glyphs = bitmaps
        .zip(names)
        .flat_map(|(glyph, names)| names.chars().map(move |name| (name, glyph)));
    Font::new(width, height, glyphs.collect())
}

/// A PC font opens with a blank and a smiling face, whose top gives the font away.
fn pc_tables(bytes: &[u8]) -> Vec<Font> {
    let font_at = |face: usize| {
        [(16, 2), (14, 2), (8, 0)]
            .into_iter()
            .find_map(|(height, headroom)| {
                let rows = bytes
                    .get(face.checked_sub(height + headroom)?..)?
                    .get(..256 * height)?;
                let is = |code: usize, row: u8| {
                    rows[code * height..][..height]
                        .iter()
                        .all(|&found| found == row)
                };
                (is(0x20, 0) && is(0xdb, 0xff)).then(|| table(rows, 8, height, &cp437()))
            })
    };
    memmem::find_iter(bytes, &[0x7e, 0x81, 0xa5, 0x81])
        .filter_map(font_at)
        .take(8)
        .collect()
}

fn psf1(bytes: &[u8]) -> Option<Font> {
    let (&[_, _, mode, height], rest) = bytes.split_first_chunk()?;
    let height = usize::from(height);
    fits(8, height)?;
    let (rows, names) = rest.split_at_checked((256 << (mode & 1)) * height)?;
    let units: Vec<u16> = names
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u16::from_le_bytes)
        .collect();
    let singles = |entry: &[u16]| {
        let units = entry.iter().take_while(|&&unit| unit != 0xfffe);
        units
            .filter_map(|&unit| char::from_u32(unit.into()))
            .collect()
    };
    let names = match mode & 6 {
        0 => cp437(),
        _ => units.split(|&unit| unit == 0xffff).map(singles).collect(),
    };
    Some(table(rows, 8, height, &names))
}

fn psf2(bytes: &[u8]) -> Option<Font> {
    let header: &[[u8; 4]; 8] = bytes.as_chunks().0.first_chunk()?;
    let [_, _, start, flags, count, _, height, width] =
        header.map(|field| u32::from_le_bytes(field) as usize);
    fits(width, height)?;
    let (rows, names) = bytes
        .get(start..)?
        .split_at_checked(count.checked_mul(width.div_ceil(8) * height)?)?;
    let singles = |entry: &[u8]| {
        entry
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid())
            .to_owned()
    };
    let names = match flags & 1 {
        0 => cp437(),
        _ => names.split(|&byte| byte == 0xff).map(singles).collect(),
    };
    Some(table(rows, width, height, &names))
}

/// Takes the glyphs that are as wide as the font's `M`, or twice that.
fn pf2(bytes: &[u8]) -> Option<Font> {
    let section = |name: &[u8; 4]| {
        let mut rest = bytes;
        loop {
            let (found, after) = rest.split_first_chunk::<4>()?;
            let (length, after) = after.split_first_chunk()?;
            let (body, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            if found == name {
                return Some(body);
            }
            rest = after;
        }
    };
    let number = |name| {
        Some(usize::from(u16::from_be_bytes(
            *section(name)?.first_chunk()?,
        )))
    };
    let (ascent, height) = (number(b"ASCE")?, number(b"ASCE")? + number(b"DESC")?);
    let glyph = |entry: &[u8; 9]| {
        let character = char::from_u32(u32::from_be_bytes(*entry.first_chunk()?))?;
        let record = bytes.get(u32::from_be_bytes(*entry.last_chunk()?) as usize..)?;
        let fields: &[[u8; 2]; 5] = record.as_chunks().0.first_chunk()?;
        let [columns, rows, left, bottom, advance] =
            fields.map(|field| isize::from(i16::from_be_bytes(field)));
        let (columns, rows, advance) = (columns as usize, rows as usize, advance as usize);
        fits(advance, height).and(fits(columns, rows))?;
        let mut bitmap = Bitmap::default();
        for bit in 0..columns * rows {
            if record.get(10 + bit / 8)? << (bit % 8) >= 0x80 {
                let x = (bit % columns)
                    .checked_add_signed(left)
                    .filter(|&x| x < advance)?;
                let y = (ascent + bit / columns)
                    .checked_add_signed(-bottom - rows as isize)
                    .filter(|&y| y < height)?;
                bitmap.0[y] |= 1 << x;
            }
        }
        Some((character, bitmap, advance))
    };
    let glyphs = section(b"CHIX")?.as_chunks().0.iter().filter_map(glyph);
    let (_, _, width) = glyphs.clone().find(|&(character, ..)| character == 'M')?;
    let glyphs: Vec<_> = glyphs.collect();
    let of_width = |width| {
        glyphs
            .iter()
            .filter(move |&&(.., advance)| advance == width)
            .map(|&(character, bitmap, _)| (character, bitmap))
    };
    let mut font = Font::new(width, height, of_width(width).collect());
    font.wide = index(of_width(2 * width));
    Some(font)
}

/// Unpacks the firmware only as far as its console font.
fn uefi(bytes: &[u8]) -> Option<Font> {
    const STRIDE: u64 = 256 << 10;
    let space_then_bang = [b" ".as_slice(), &[0; UEFI_RECORD - 1], b"!\0\0"].concat();
    let packed = bytes.get(memmem::find(bytes, &LZMA_SECTION)? + LZMA_SECTION.len() + 4..)?;
    let most_kib = (2 * LARGEST_UNPACKED / 1024) as u32;
    let mut reader = lzma_rust2::LzmaReader::new_mem_limit(packed, most_kib, None)
        .ok()?
        .take(LARGEST_UNPACKED as u64);
    let mut unpacked = Vec::new();
    let mut unpack_more =
        |unpacked: &mut Vec<u8>| reader.by_ref().take(STRIDE).read_to_end(unpacked).ok();
    let start = loop {
        let searched = unpacked.len().saturating_sub(space_then_bang.len());
        unpack_more(&mut unpacked).filter(|&count| count > 0)?;
        if let Some(start) = memmem::find(&unpacked[searched..], &space_then_bang) {
            break searched + start;
        }
    };
    unpack_more(&mut unpacked)?;
    let records = unpacked[start..].as_chunks::<UEFI_RECORD>().0.iter();
    let glyphs = records.map_while(|record| {
        let code = u16::from_le_bytes([record[0], record[1]]);
        let character = char::from_u32(code.into()).filter(|_| code != 0 && record[2] == 0)?;
        Some((character, Bitmap::from_bytes(&record[3..], 8)))
    });
    Some(Font::new(8, UEFI_RECORD - 3, glyphs.collect()))
}
