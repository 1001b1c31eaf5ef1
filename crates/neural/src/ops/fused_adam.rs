//! libtorch's fused Adam, which `tch` leaves out, called through libtorch's stable C interface.
//! On a GPU a small operation costs what it takes to launch, and this is one for all the weights.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use tch::Tensor;

use super::AdamStep;

/// The release whose signature the call below follows: 2.11.
const VERSION: u64 = (2 << 56) | (11 << 48);

unsafe extern "C" {
    fn torch_call_dispatcher(
        name: *const c_char,
        overload: *const c_char,
        stack: *mut u64,
        version: u64,
    ) -> i32;
    fn torch_new_list_reserve_size(size: usize, list: *mut *mut c_void) -> i32;
    fn torch_list_push_back(list: *mut c_void, element: u64) -> i32;
}

enum Argument<'a> {
    Optional(Option<&'a Tensor>),
    List(&'a [Tensor]),
    Float(f32),
    Flag(bool),
}

use Argument::{Flag, Float, List, Optional};

/// libtorch's handle is the owning pointer that `tch` wraps.
fn handle(tensor: &Tensor) -> u64 {
    ManuallyDrop::new(tensor.shallow_clone()).as_mut_ptr() as u64
}

impl Argument<'_> {
    /// A slot of libtorch's stack. The call frees whatever it points to.
    fn slot(&self) -> u64 {
        match *self {
            Optional(None) => 0,
            // SAFETY: the block is checked and fits a slot. C++ frees it with `free`'s allocator.
            Optional(Some(tensor)) => unsafe {
                let boxed = libc::malloc(size_of::<u64>()).cast::<u64>();
                assert!(!boxed.is_null());
                boxed.write(handle(tensor));
                boxed as u64
            },
            // SAFETY: the list is used only once libtorch has made it.
            List(tensors) => unsafe {
                let mut list = null_mut();
                assert_eq!(torch_new_list_reserve_size(tensors.len(), &mut list), 0);
                for tensor in tensors {
                    assert_eq!(torch_list_push_back(list, handle(tensor)), 0);
                }
                list as u64
            },
            Float(value) => f64::from(value).to_bits(),
            Flag(value) => value.into(),
        }
    }
}

/// Updates all the weights and moments at once, and scales the gradients in place.
pub(super) fn update(step: AdamStep, [values, gradients, means, squares]: &[Vec<Tensor>; 4]) {
    let scalar = |value: f32| {
        let like = (values[0].kind(), values[0].device());
        Tensor::full([0; 0], f64::from(value), like)
    };
    // After so many steps libtorch corrects no bias, which `step` has done already.
    let (late, divisor) = (scalar(f32::MAX), scalar(step.scale.recip()));
    let steps = Vec::from_iter(values.iter().map(|_| late.shallow_clone()));
    let arguments = [
        List(values),
        List(gradients),
        List(means),
        List(squares),
        List(&[]),
        List(&steps),
        Float(step.rate),
        Float(1.0 - step.decays[0]),
        Float(1.0 - step.decays[1]),
        Float(0.0),
        Float(step.epsilon),
        Flag(false),
        Flag(false),
        Optional(Some(&divisor)),
        Optional(None),
    ];
    let (name, overload) = (c"aten::_fused_adam_".as_ptr(), c"".as_ptr());
    let mut stack = arguments.map(|argument| argument.slot());
    // SAFETY: libtorch reads the stack by the operator's signature: the lists, the rate, the betas,
    // weight decay, epsilon, AMSGrad, whether to maximise, the gradients' divisor and a flag for
    // overflow. There is no result.
    let status = unsafe { torch_call_dispatcher(name, overload, stack.as_mut_ptr(), VERSION) };
    assert_eq!(status, 0, "libtorch's fused Adam failed");
}
