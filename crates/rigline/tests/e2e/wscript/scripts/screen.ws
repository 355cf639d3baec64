use "./check.ws"

fn main(lab: Lab) -> Result[unit, string] {
    check::fails_like(lab.boot("a", ["memory"]), "`memory` is not key=value")
    check::fails_like(lab.boot("a", ["memory=lots"]), "^memory=lots: expected")
    let vm = check::grub(lab)?
    check::fails_like(vm.exec("ls", []), "^grub: no vmlab-agent answered on the agent channel — ")

    let seen = vm.wait_for_text("GNU G\\w+", 0)?
    assert(seen.text == "GNU GRUB" && seen.score == 1.0 && seen.x + seen.w + seen.cy == 0)
    let at = vm.find_text("GNU GRUB")?.unwrap()
    assert(at.x > 0 && at.cx == at.x + at.w / 2 && at.cy == at.y + at.h / 2)
    assert_eq(vm.ocr_region([at.x, at.y, at.w, at.h])?.trim(), "GNU GRUB")
    assert(vm.ocr()?.contains("command-line") && vm.find_text("absent")?.is_none())
    assert_eq(vm.click_text("GNU GRUB", 300)?.cx, at.cx)
    check::fails(vm.wait_for_text("absent", 0), "timed out after 0s waiting for /absent/ on grub")
    check::fails_like(vm.wait_for_text("(", 1), "^bad pattern: ")
    check::fails(vm.ocr_region([1, 2]), "region needs [x, y, w, h], got 2 elements")

    assert(vm.screenshot("shots/menu.png")?.ends_with("scripts/shots/menu.png"))
    assert(vm.screenshot("")?.contains("scripts/.vmlab/screenshots/grub-"))

    vm.mouse_move(5, 5)?
    vm.mouse_click("right")?
    vm.mouse_drag(5, 5, 50, 50)?
    check::fails_like(vm.mouse_click("fourth"), "^unknown mouse button `fourth`")

    check::fails(vm.send_keys(""), "empty key chord")
    check::fails(vm.send_keys("ctrl-bogus"), "unknown key `bogus` in chord")
    check::fails(vm.type_text("é"), "cannot type character 'é' (US layout only)")
    vm.send_keys("c")?
    vm.wait_for_text("grub>", 300)?
    vm.type_text("echo One_")?
    vm.type_text_paced("$grub_platform\n", -1)?
    vm.wait_for_text("One_pc", 300)?
    Ok(())
}
