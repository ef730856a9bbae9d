//! The extensions of the API, and which of them a profile has.

use super::DeviceProfile;

/// The extensions that do not show in the language.
pub const API_EXTENSIONS: [&str; 22] = [
    "cl_khr_icd",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_il_program",
    "cl_khr_image2d_from_buffer",
    "cl_khr_semaphore",
    "cl_khr_spirv_extended_debug_info",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_ext_buffer_device_address",
    "cl_ext_image_from_buffer",
    "cl_ext_image_requirements_info",
    "cl_ext_immutable_memory_objects",
    "cl_intel_global_variable_access",
    "cl_intel_spirv_subgroups",
    "cl_intel_unified_shared_memory",
];

impl DeviceProfile {
    /// For one of [`API_EXTENSIONS`].
    pub fn has_api_extension(&self, name: &str) -> bool {
        let is_listed = self.api_extensions.as_ref().is_none_or(|all| all.iter().any(|listed| listed == name))
            && self.without.iter().all(|absent| absent != name);
        match name {
            "cl_khr_icd" => true,
            "cl_khr_image2d_from_buffer" => self.image_pitch_alignment > 0,
            "cl_ext_image_requirements_info" => is_listed && self.image_pitch_alignment > 0,
            "cl_ext_image_from_buffer" => is_listed && self.has_api_extension("cl_ext_image_requirements_info"),
            "cl_khr_command_buffer_mutable_dispatch" => is_listed && self.has_api_extension("cl_khr_command_buffer"),
            "cl_intel_global_variable_access" => is_listed && self.has("__opencl_c_program_scope_global_variables"),
            "cl_intel_spirv_subgroups" => is_listed && self.spirv_versions > 0 && self.has("cl_intel_subgroups"),
            "cl_khr_il_program" | "cl_khr_expect_assume" => is_listed && self.spirv_versions > 0,
            _ => is_listed && (self.spirv_versions > 0 || !name.starts_with("cl_khr_spirv")),
        }
    }
}
