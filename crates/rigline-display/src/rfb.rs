//! The client's side of RFB 3.8, as far as QEMU on a local socket needs it.

use std::io::{self, Read, Write};

use rigline_vision::{Frame, Rect};

const VERSION: &[u8; 12] = b"RFB 003.008\n";
const NO_AUTHENTICATION: u8 = 1;
const SHARED: u8 = 1;

const RAW: i32 = 0;
const DESKTOP_SIZE: i32 = -223;
const QEMU_KEY_EVENT: i32 = -258;

/// SetPixelFormat for little-endian `0x00RRGGBB`, which QEMU sends without converting.
const SET_PIXEL_FORMAT: [u8; 20] = [
    0, 0, 0, 0, 32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 16, 8, 0, 0, 0, 0,
];

/// Names and clipboard texts are skipped, up to this length.
const LONGEST_TEXT: u32 = 1 << 20;

/// Follows the server's screen.
pub(crate) struct Client<R, W> {
    from_server: R,
    to_server: W,
    frame: Frame,
    /// Pixels that have yet to arrive before a frame of a new size is whole.
    missing: usize,
    changed: bool,
}

/// A whole frame, and whether it differs from the one before.
pub(crate) struct Update {
    pub frame: Frame,
    pub changed: bool,
}

impl<R: Read, W: Write> Client<R, W> {
    pub fn handshake(mut from_server: R, mut to_server: W) -> io::Result<Self> {
        if take(&mut from_server)? != *VERSION {
            return Err(invalid("the server does not speak RFB 3.8"));
        }
        to_server.write_all(VERSION)?;
        let [count] = take(&mut from_server)?;
        let mut methods = vec![0; count.into()];
        from_server.read_exact(&mut methods)?;
        if !methods.contains(&NO_AUTHENTICATION) {
            return Err(invalid("the server wants authentication"));
        }
        to_server.write_all(&[NO_AUTHENTICATION])?;
        if take(&mut from_server)? != [0; 4] {
            return Err(invalid("the server refused the connection"));
        }
        to_server.write_all(&[SHARED])?;
        let frame = blank(number(&mut from_server)?, number(&mut from_server)?)?;
        let _pixel_format: [u8; 16] = take(&mut from_server)?;
        skip_text(&mut from_server)?;

        let encodings = [RAW, DESKTOP_SIZE, QEMU_KEY_EVENT].map(i32::to_be_bytes);
        to_server.write_all(
            &[
                &SET_PIXEL_FORMAT[..],
                &[2, 0, 0, encodings.len() as u8],
                encodings.as_flattened(),
            ]
            .concat(),
        )?;
        let missing = frame.width() * frame.height();
        Ok(Self {
            from_server,
            to_server,
            frame,
            missing,
            changed: true,
        })
    }

    /// Asks for changes, and blocks until pixels arrive and the frame is whole.
    pub fn next_update(&mut self) -> io::Result<Update> {
        loop {
            self.to_server
                .write_all(&request(self.missing == 0, self.frame.bounds()))?;
            if self.read_message()? && self.missing == 0 {
                return Ok(Update {
                    frame: self.frame.clone(),
                    changed: std::mem::take(&mut self.changed),
                });
            }
        }
    }

    /// Tells whether the message had pixels.
    fn read_message(&mut self) -> io::Result<bool> {
        let mut had_pixels = false;
        match take(&mut self.from_server)? {
            [0] => {
                let _padding: [u8; 1] = take(&mut self.from_server)?;
                for _ in 0..number(&mut self.from_server)? {
                    had_pixels |= self.read_rectangle()?;
                }
            }
            [2] => {} // The bell.
            [3] => {
                let _padding: [u8; 3] = take(&mut self.from_server)?;
                skip_text(&mut self.from_server)?;
            }
            [other] => {
                return Err(invalid(format!(
                    "the server sent a message of unknown type {other}"
                )));
            }
        }
        Ok(had_pixels)
    }

    fn read_rectangle(&mut self) -> io::Result<bool> {
        let mut field = || number(&mut self.from_server);
        let rect = Rect::new(field()?, field()?, field()?, field()?);
        let encoding = i32::from_be_bytes(take(&mut self.from_server)?);
        match encoding {
            RAW => self.read_pixels(rect)?,
            DESKTOP_SIZE => {
                self.frame = blank(rect.width, rect.height)?;
                (self.missing, self.changed) = (rect.width * rect.height, true);
            }
            QEMU_KEY_EVENT => {}
            other => {
                return Err(invalid(format!(
                    "the server used encoding {other}, which was not offered"
                )));
            }
        }
        Ok(encoding == RAW)
    }

    /// Drops what lies outside the frame: QEMU rounds widths up to 16 pixels.
    fn read_pixels(&mut self, rect: Rect) -> io::Result<()> {
        let mut bytes = vec![0; rect.width * 4];
        let visible = rect.intersection(self.frame.bounds());
        for y in rect.rows() {
            self.from_server.read_exact(&mut bytes)?;
            let Some(visible) = visible.filter(|visible| visible.rows().contains(&y)) else {
                continue;
            };
            self.missing = self.missing.saturating_sub(visible.width);
            let pixels = bytes.as_chunks().0[..visible.width]
                .iter()
                .map(|&bytes| u32::from_le_bytes(bytes) & 0xff_ffff);
            // Writing copies a frame that a wait still holds, so do it only for a real change.
            if !pixels
                .clone()
                .eq(self.frame.row(y)[visible.columns()].iter().copied())
            {
                self.changed = true;
                for (old, new) in self.frame.row_mut(y)[visible.columns()]
                    .iter_mut()
                    .zip(pixels)
                {
                    *old = new;
                }
            }
        }
        Ok(())
    }
}

/// FramebufferUpdateRequest. One that is not incremental is answered even if nothing changed.
pub(crate) fn request(incremental: bool, area: Rect) -> Vec<u8> {
    let fields =
        [area.x, area.y, area.width, area.height].map(|field| (field as u16).to_be_bytes());
    [&[3, incremental.into()], fields.as_flattened()].concat()
}

/// QEMU's extended key event. It names a key by its XT scan code, so no keymap is involved.
pub(crate) fn key(code: u8, down: bool) -> [u8; 12] {
    [255, 0, 0, down.into(), 0, 0, 0, 0, 0, 0, 0, code]
}

/// PointerEvent, with one bit for each button that is down.
pub(crate) fn pointer((x, y): (usize, usize), buttons: u8) -> Vec<u8> {
    [
        [5, buttons],
        (x as u16).to_be_bytes(),
        (y as u16).to_be_bytes(),
    ]
    .concat()
}

fn blank(width: usize, height: usize) -> io::Result<Frame> {
    Frame::new(width, height).map_err(invalid)
}

fn take<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn number(reader: &mut impl Read) -> io::Result<usize> {
    Ok(u16::from_be_bytes(take(reader)?).into())
}

fn skip_text(reader: &mut impl Read) -> io::Result<()> {
    match u32::from_be_bytes(take(reader)?) {
        length @ ..=LONGEST_TEXT => {
            io::copy(&mut reader.take(length.into()), &mut io::sink()).map(drop)
        }
        length => Err(invalid(format!(
            "the server announced a text of {length} bytes"
        ))),
    }
}

fn invalid(why: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn greeting(width: u16, height: u16) -> Vec<u8> {
        [
            VERSION.as_slice(),
            &[1, 1, 0, 0, 0, 0],
            &width.to_be_bytes(),
            &height.to_be_bytes(),
            &[0; 20],
        ]
        .concat()
    }

    fn filled(rect: Rect, shade: u8) -> Vec<u8> {
        let pixels = vec![shade; rect.width * rect.height * 4];
        [
            &[0, 0, 0, 1],
            &request(false, rect)[2..],
            &RAW.to_be_bytes(),
            &pixels,
        ]
        .concat()
    }

    #[test]
    fn a_frame_of_a_new_size_is_held_back_until_it_is_whole() {
        let resize = [
            &[0, 0, 0, 1, 0, 0, 0, 0, 0, 2, 0, 2],
            &DESKTOP_SIZE.to_be_bytes()[..],
        ]
        .concat();
        let bytes = [
            greeting(9, 9),
            resize,
            filled(Rect::new(0, 0, 16, 1), 1),
            filled(Rect::new(0, 1, 2, 1), 2),
        ]
        .concat();
        let frame = Client::handshake(&bytes[..], io::sink())
            .unwrap()
            .next_update()
            .unwrap()
            .frame;
        assert_eq!(
            [frame.row(0), frame.row(1)],
            [[0x01_0101; 2], [0x02_0202; 2]]
        );
    }

    #[test]
    fn a_huge_screen_is_refused() {
        let error = Client::handshake(&greeting(65535, 65535)[..], io::sink())
            .err()
            .unwrap();
        assert!(error.to_string().contains("65535x65535"), "{error}");
    }

    proptest! {
        #[test]
        fn rectangles_land_where_they_say(fills in vec((0..12_usize, 0..12_usize, 0..12_usize, 0..12_usize, 0..3_u8), 1..6)) {
            let fills = fills.iter().map(|&(x, y, width, height, shade)| (Rect::new(x, y, width, height), shade));
            let fills: Vec<_> = [(Rect::new(0, 0, 10, 8), 0)].into_iter().chain(fills).collect();
            let mut bytes = greeting(10, 8);
            bytes.extend(fills.iter().flat_map(|&(rect, shade)| filled(rect, shade)));
            let mut client = Client::handshake(&bytes[..], io::sink()).unwrap();
            let mut last = None;
            for _ in &fills {
                let update = client.next_update().unwrap();
                prop_assert_eq!(update.changed, last.as_ref() != Some(&update.frame));
                last = Some(update.frame);
            }
            for (x, y) in (0..80).map(|index| (index % 10, index / 10)) {
                let (_, shade) = fills.iter().rfind(|(rect, _)| rect.contains((x, y))).unwrap();
                prop_assert_eq!(last.as_ref().unwrap().row(y)[x], u32::from(*shade) * 0x01_0101);
            }
        }

        #[test]
        fn noise_never_makes_a_frame(noise in vec(prop_oneof![Just(0), 0..4_u8, any::<u8>()], 0..200)) {
            let bytes = [greeting(10, 8), noise].concat();
            prop_assert!(Client::handshake(&bytes[..], io::sink()).unwrap().next_update().is_err());
        }
    }
}
