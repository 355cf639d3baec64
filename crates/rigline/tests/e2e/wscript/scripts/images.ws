// hint.png is cut from the menu at 45,288, and is 300 by 48.
use "./check.ws"

fn main(lab: Lab) -> Result[unit, string] {
    let vm = check::grub(lab)?
    let at = vm.wait_for_image("hint.png", 300)?
    assert_eq([at.x, at.y, at.w, at.h, at.cx, at.cy], [45, 288, 300, 48, 195, 312])
    assert(at.score > 0.9 && at.text == "")
    assert_eq(vm.find_image("hint.png")?.unwrap().x, 45)
    assert_eq(vm.wait_for_image_opts("hint.png", 300, 0.99, [40, 280, 9000, 9000])?.y, 288)
    assert_eq(vm.wait_for_any(["hint.png", "shots/menu.png"], 300)?.w, 300)
    check::fails(
        vm.wait_for_image_opts("hint.png", 0, 0.99, [0, 0, 400, 100]),
        "timed out after 0s waiting for [\"hint.png\"] on grub",
    )
    check::fails_like(vm.find_image("absent.png"), "^reference image .*absent.png: ")
    Ok(())
}
