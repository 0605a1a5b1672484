//! Target environments: which SPIR-V version and which client API's rules apply.

use crate::error::{Error, ErrorKind};
use crate::grammar::version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Universal,
    Vulkan,
    OpenGl,
    OpenCl,
    OpenClEmbedded,
}

macro_rules! environments {
    ($($variant:ident = $value:literal, $name:literal, $api:ident $api_version:expr, $minor:literal;)*) => {
        /// The environment that a module is meant for. The values are those of `spv_target_env`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum TargetEnv {
            $(#[doc = concat!("`", $name, "`")] $variant = $value,)*
        }

        impl TargetEnv {
            /// Every environment.
            pub const ALL: &[TargetEnv] = &[$(TargetEnv::$variant),*];

            /// The name, the API, its version, and the highest minor version of SPIR-V 1.
            const fn row(self) -> (&'static str, Api, (u32, u32), u32) {
                match self {
                    $(TargetEnv::$variant => ($name, Api::$api, $api_version, $minor),)*
                }
            }
        }
    };
}

environments! {
    Universal1_0 = 0, "spv1.0", Universal (1, 0), 0;
    Universal1_1 = 2, "spv1.1", Universal (1, 1), 1;
    Universal1_2 = 10, "spv1.2", Universal (1, 2), 2;
    Universal1_3 = 17, "spv1.3", Universal (1, 3), 3;
    Universal1_4 = 20, "spv1.4", Universal (1, 4), 4;
    Universal1_5 = 22, "spv1.5", Universal (1, 5), 5;
    Universal1_6 = 24, "spv1.6", Universal (1, 6), 6;
    Vulkan1_0 = 1, "vulkan1.0", Vulkan (1, 0), 0;
    Vulkan1_1 = 18, "vulkan1.1", Vulkan (1, 1), 3;
    Vulkan1_1Spirv1_4 = 21, "vulkan1.1spv1.4", Vulkan (1, 1), 4;
    Vulkan1_2 = 23, "vulkan1.2", Vulkan (1, 2), 5;
    Vulkan1_3 = 25, "vulkan1.3", Vulkan (1, 3), 6;
    Vulkan1_4 = 26, "vulkan1.4", Vulkan (1, 4), 6;
    OpenGl4_0 = 5, "opengl4.0", OpenGl (4, 0), 0;
    OpenGl4_1 = 6, "opengl4.1", OpenGl (4, 1), 0;
    OpenGl4_2 = 7, "opengl4.2", OpenGl (4, 2), 0;
    OpenGl4_3 = 8, "opengl4.3", OpenGl (4, 3), 0;
    OpenGl4_5 = 9, "opengl4.5", OpenGl (4, 5), 0;
    OpenCl1_2 = 11, "opencl1.2", OpenCl (1, 2), 0;
    OpenCl2_0 = 13, "opencl2.0", OpenCl (2, 0), 0;
    OpenCl2_1 = 3, "opencl2.1", OpenCl (2, 1), 0;
    OpenCl2_2 = 4, "opencl2.2", OpenCl (2, 2), 2;
    OpenClEmbedded1_2 = 12, "opencl1.2embedded", OpenClEmbedded (1, 2), 0;
    OpenClEmbedded2_0 = 14, "opencl2.0embedded", OpenClEmbedded (2, 0), 0;
    OpenClEmbedded2_1 = 15, "opencl2.1embedded", OpenClEmbedded (2, 1), 0;
    OpenClEmbedded2_2 = 16, "opencl2.2embedded", OpenClEmbedded (2, 2), 2;
}

impl TargetEnv {
    /// The name that `--target-env` takes.
    pub const fn name(self) -> &'static str {
        self.row().0
    }

    /// The highest SPIR-V version that the environment accepts, as a header's version word.
    pub const fn spirv_version(self) -> u32 {
        version(1, self.row().3)
    }

    pub(crate) const fn api(self) -> Api {
        self.row().1
    }

    pub(crate) const fn api_version(self) -> (u32, u32) {
        self.row().2
    }

    pub(crate) const fn is_vulkan(self) -> bool {
        matches!(self.api(), Api::Vulkan)
    }

    pub(crate) const fn is_opencl(self) -> bool {
        matches!(self.api(), Api::OpenCl | Api::OpenClEmbedded)
    }
}

impl std::fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl std::str::FromStr for TargetEnv {
    type Err = Error;

    fn from_str(name: &str) -> Result<TargetEnv, Error> {
        let found = TargetEnv::ALL.iter().copied().find(|env| env.name() == name);
        found.ok_or_else(|| Error::new(ErrorKind::InvalidValue, format!("unknown target environment '{name}'")))
    }
}
