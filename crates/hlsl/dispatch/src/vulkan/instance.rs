//! The Vulkan loader, its instance and the messages of the validation layers.

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, PoisonError};

use ash::vk;

use super::Checked;
use crate::error::{Result, error, fail};

pub(super) const NO_DEVICE: &str = "found no Vulkan device; install a driver (Debian's \
    mesa-vulkan-drivers runs on the CPU), or use `--device sim`";
const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// What the validation layers are loaded for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layers {
    Validating,
    /// Validating, and carrying out `printf`.
    Printing,
}

#[derive(Default)]
struct Reports {
    errors: Vec<String>,
    printed: String,
}

type Messages = Mutex<Reports>;

pub(super) struct Instance {
    pub raw: ash::Instance,
    /// The newest 1.x that both the loader and this crate know.
    pub minor_version: u32,
    messenger: Option<(ash::ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    messages: Box<Messages>,
    _library: ash::Entry,
}

impl Instance {
    pub fn new(purpose: Option<Layers>) -> Result<Instance> {
        let validate = purpose.is_some();
        // SAFETY: this loads the system's Vulkan loader, which the instance keeps until it is gone.
        let library = unsafe { ash::Entry::load() }.map_err(|cause| {
            error!("cannot load Vulkan ({cause}); on Debian, install libvulkan1 and a driver")
        })?;
        // SAFETY: these queries have no preconditions.
        let (version, layers, offered) = unsafe {
            (
                library.try_enumerate_instance_version().checked("read its version")?,
                library.enumerate_instance_layer_properties().checked("list layers")?,
                library.enumerate_instance_extension_properties(None).checked("list extensions")?,
            )
        };
        let minor_version = version.map_or(0, vk::api_version_minor).min(3);
        let application = vk::ApplicationInfo::default()
            .application_name(c"warpline")
            .api_version(vk::make_api_version(0, 1, minor_version, 0));
        let mut description = vk::InstanceCreateInfo::default().application_info(&application);
        let (mut layer_names, mut extension_names) = (Vec::new(), Vec::new());
        if validate {
            if !layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER)) {
                fail!("the Vulkan validation layers are not installed, or not on VK_LAYER_PATH");
            }
            layer_names.push(VALIDATION_LAYER.as_ptr());
            extension_names.push(ash::ext::debug_utils::NAME.as_ptr());
        }
        let switches = [(c"printf_enable", vk::TRUE), (c"printf_to_stdout", vk::FALSE)];
        let settings = switches.each_ref().map(|(name, value)| vk::LayerSettingEXT {
            p_layer_name: VALIDATION_LAYER.as_ptr(),
            p_setting_name: name.as_ptr(),
            ty: vk::LayerSettingTypeEXT::BOOL32,
            value_count: 1,
            p_values: std::ptr::from_ref(value).cast(),
            ..Default::default()
        });
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let messages = Box::<Messages>::default();
        // Without a listener from the start, the layers would announce their settings on standard output.
        let mut listener = listener(&messages);
        if purpose == Some(Layers::Printing) {
            description = description.push_next(&mut settings).push_next(&mut listener);
        }
        let portability = ash::khr::portability_enumeration::NAME;
        if offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(portability)) {
            extension_names.push(portability.as_ptr());
            description = description.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let description =
            description.enabled_layer_names(&layer_names).enabled_extension_names(&extension_names);
        // SAFETY: the description points at locals and static strings.
        let raw = match unsafe { library.create_instance(&description, None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => fail!("{NO_DEVICE}"),
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
                fail!("the library of the Vulkan validation layers is not on LD_LIBRARY_PATH")
            }
            created => created.checked("start")?,
        };
        let debug_utils = validate.then(|| ash::ext::debug_utils::Instance::new(&library, &raw));
        let mut instance =
            Instance { raw, minor_version, messenger: None, messages, _library: library };
        if let Some(debug_utils) = debug_utils {
            instance.listen(debug_utils)?;
        }
        Ok(instance)
    }

    fn listen(&mut self, debug_utils: ash::ext::debug_utils::Instance) -> Result<()> {
        let description = listener(&self.messages);
        // SAFETY: the boxed messages outlive the messenger, which `drop` destroys first.
        let messenger = unsafe { debug_utils.create_debug_utils_messenger(&description, None) };
        self.messenger = Some((debug_utils, messenger.checked("listen to the validation layers")?));
        Ok(())
    }

    /// What shaders have printed since the last call.
    pub fn take_printed(&self) -> String {
        std::mem::take(&mut self.messages.lock().unwrap_or_else(PoisonError::into_inner).printed)
    }

    /// Fails with the errors that the validation layers have reported since the last call.
    pub fn check_validation(&self) -> Result<()> {
        let messages = std::mem::take(
            &mut self.messages.lock().unwrap_or_else(PoisonError::into_inner).errors,
        );
        if !messages.is_empty() {
            fail!("the Vulkan validation layers report:\n{}", messages.join("\n"));
        }
        Ok(())
    }
}

/// What is made from this must not outlive `messages`.
fn listener(messages: &Messages) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR | Severity::INFO)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(keep_message))
        .user_data(std::ptr::from_ref(messages).cast_mut().cast())
}

unsafe extern "system" fn keep_message(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _kind: vk::DebugUtilsMessageTypeFlagsEXT,
    report: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes a valid report, and the pointer that `listener` gave it.
    let (name, text, messages) = unsafe {
        (
            (*report).message_id_name_as_c_str(),
            (*report).message_as_c_str(),
            &*messages.cast::<Messages>(),
        )
    };
    let text = text.unwrap_or_default().to_string_lossy();
    let mut reports = messages.lock().unwrap_or_else(PoisonError::into_inner);
    if severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR {
        reports.errors.push(text.into_owned());
    } else if name.is_some_and(|name| name.to_bytes().ends_with(b"DEBUG-PRINTF")) {
        reports.printed += text.split_once("DebugPrintf:\n").map_or(&text, |(_, printed)| printed);
    }
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device that was made from this instance has been destroyed.
        unsafe {
            if let Some((debug_utils, messenger)) = &self.messenger {
                debug_utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
