//! Blocks that are outside the product. They are checked, and listed so that `up` can refuse them.

use super::Fields;
use super::values::Port;
use crate::choice::choice;
use crate::syntax::Literal;

choice! {
    enum GpuMode { Passthrough = "passthrough", Virgl = "virgl", Vulkan = "vulkan", }
}

pub(super) fn of_machine(fields: &mut Fields<'_>) {
    fields.decorator("dev", |dev| {
        dev.unsupported("@dev");
        dev.flag("default");
        dev.get::<String>("workspace");
        dev.get::<String>("workspace_guest");
    });
    playbooks(fields);
    fields.blocks("web", |web| {
        web.unsupported("web");
        web.label::<String>();
        web.need::<Port>("port");
        web.get::<String>("path");
        web.block("auth", |auth| {
            // The credentials differ from method to method.
            auth.is_open = true;
            auth.need::<Literal>("method")
        })
    });
}

pub(super) fn playbooks(fields: &mut Fields<'_>) {
    fields.blocks("playbook", |playbook| {
        playbook.unsupported("playbook");
        playbook.blocks("var", |var| {
            var.label::<String>().zip(var.get::<Literal>("value"))
        });
        playbook
            .label::<String>()
            .zip(playbook.need::<String>("play"))
    });
}

pub(super) fn gpu(fields: &mut Fields<'_>) {
    fields.block("gpu", |gpu| {
        gpu.unsupported("gpu");
        gpu.need::<GpuMode>("mode")
            .zip(gpu.get::<String>("address"))
    });
}

pub(super) fn connect(fields: &mut Fields<'_>) {
    fields.blocks("connect", |connect| {
        connect.unsupported("connect");
        connect.need::<String>("host")
    });
}
