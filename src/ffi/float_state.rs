//! A thread's floating-point registers: the rounding mode, the handling of denormals, the traps and the sticky flags.
//!
//! Each processor's `FloatState` has three methods. `read` gives the thread's state. `with_default_controls` gives one
//! that rounds to nearest, keeps denormals and never traps. `write` sets the registers that differ from `current`.

pub(super) use processor::FloatState;

impl FloatState {
    /// Gives the thread the controls that Rust code assumes, and returns the state that it had.
    pub(super) fn take() -> FloatState {
        let found = FloatState::read();
        found.with_default_controls().write(found);
        found
    }

    pub(super) fn restore(self) {
        self.write(FloatState::read());
    }
}

#[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse"))]
mod processor {
    use std::arch::asm;

    const SSE_FLAGS: u32 = 0x3F;
    const SSE_TRAPS_OFF: u32 = 0x1F80;
    const X87_FLAGS: u16 = 0x7F;
    /// The bits of the status word that say that a trap is due. The processor derives them from the flags and masks.
    const X87_TRAP_DUE: u16 = 0x8080;
    const X87_TRAPS_OFF: u16 = 0x3F;
    const X87_ROUNDING: u16 = 0xC00;
    /// Set for 53 bits of precision, which Windows starts with, and for 64. Direct3D 9 clears it.
    const X87_AT_LEAST_DOUBLE: u16 = 0x200;

    /// Rust computes with SSE, but C libraries and the 32-bit calling convention use the x87 too.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(in crate::ffi) struct FloatState {
        mxcsr: u32,
        x87_control: u16,
        x87_flags: u16,
    }

    impl FloatState {
        pub(super) fn read() -> FloatState {
            let (mut mxcsr, mut x87_control, status): (u32, u16, u16);
            (mxcsr, x87_control) = (0, 0);
            unsafe {
                asm!("stmxcsr [{}]", "fnstcw [{}]", "fnstsw ax",
                    in(reg) &raw mut mxcsr, in(reg) &raw mut x87_control, out("ax") status, options(nostack));
            }
            FloatState { mxcsr, x87_control, x87_flags: status & X87_FLAGS }
        }

        pub(super) fn with_default_controls(self) -> FloatState {
            FloatState {
                mxcsr: self.mxcsr & SSE_FLAGS | SSE_TRAPS_OFF,
                x87_control: self.x87_control & !X87_ROUNDING | X87_AT_LEAST_DOUBLE | X87_TRAPS_OFF,
                ..self
            }
        }

        pub(super) fn write(self, current: FloatState) {
            if self.mxcsr != current.mxcsr {
                unsafe { asm!("ldmxcsr [{}]", in(reg) &self.mxcsr, options(nostack)) };
            }
            if (self.x87_control, self.x87_flags) != (current.x87_control, current.x87_flags) {
                // Only the whole environment can set the flags. Unlike `fldcw`, this also fires no trap that is due.
                let mut environment = [0u16; 14];
                unsafe { asm!("fnstenv [{}]", in(reg) &raw mut environment, options(nostack)) };
                environment[0] = self.x87_control;
                environment[2] = environment[2] & !(X87_FLAGS | X87_TRAP_DUE) | self.x87_flags;
                unsafe { asm!("fldenv [{}]", in(reg) &environment, options(nostack)) };
            }
        }
    }
}

#[cfg(any(target_arch = "aarch64", target_arch = "arm64ec"))]
mod processor {
    use std::arch::asm;

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(in crate::ffi) struct FloatState {
        controls: u64,
        flags: u64,
    }

    impl FloatState {
        pub(super) fn read() -> FloatState {
            let (controls, flags);
            unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) controls, out(reg) flags, options(nostack)) };
            FloatState { controls, flags }
        }

        pub(super) fn with_default_controls(self) -> FloatState {
            FloatState { controls: 0, ..self }
        }

        pub(super) fn write(self, current: FloatState) {
            if self.controls != current.controls {
                unsafe { asm!("msr fpcr, {}", in(reg) self.controls, options(nostack)) };
            }
            if self.flags != current.flags {
                unsafe { asm!("msr fpsr, {}", in(reg) self.flags, options(nostack)) };
            }
        }
    }
}

#[cfg(all(target_arch = "arm", any(target_abi = "eabihf", target_os = "android", target_vendor = "apple", windows)))]
mod processor {
    use std::arch::asm;

    const STICKY_FLAGS: u32 = 0x0800_009F;
    /// The outcome of the last comparison, which no call preserves.
    const CONDITION: u32 = 0xF000_0000;

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(in crate::ffi) struct FloatState {
        fpscr: u32,
    }

    impl FloatState {
        pub(super) fn read() -> FloatState {
            let fpscr: u32;
            unsafe { asm!("vmrs {}, fpscr", out(reg) fpscr, options(nostack)) };
            FloatState { fpscr: fpscr & !CONDITION }
        }

        pub(super) fn with_default_controls(self) -> FloatState {
            FloatState { fpscr: self.fpscr & STICKY_FLAGS }
        }

        pub(super) fn write(self, current: FloatState) {
            if self.fpscr != current.fpscr {
                unsafe { asm!("vmsr fpscr, {}", in(reg) self.fpscr, options(nostack)) };
            }
        }
    }
}

/// WebAssembly and software floats have no such state. On any other processor the library runs in the host's.
#[cfg(not(any(
    all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse"),
    any(target_arch = "aarch64", target_arch = "arm64ec"),
    all(target_arch = "arm", any(target_abi = "eabihf", target_os = "android", target_vendor = "apple", windows)),
)))]
mod processor {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(in crate::ffi) struct FloatState;

    impl FloatState {
        pub(super) fn read() -> FloatState {
            FloatState
        }

        pub(super) fn with_default_controls(self) -> FloatState {
            self
        }

        pub(super) fn write(self, _: FloatState) {}
    }
}
