//! Fused operators that libtorch has and `tch` leaves out, called by name through libtorch's stable
//! C interface. On a GPU a small operation costs what it takes to launch, so fewer is faster.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use tch::Tensor;

use super::AdamStep;

/// The release whose signatures the calls below follow: 2.11.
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
    One(&'a Tensor),
    Optional(Option<&'a Tensor>),
    List(&'a [Tensor]),
    Float(f32),
    Flag(bool),
}

use Argument::{Flag, Float, List, One, Optional};

impl Argument<'_> {
    /// A slot of libtorch's stack. The call frees whatever it points to.
    fn slot(&self) -> u64 {
        match *self {
            One(tensor) => ManuallyDrop::new(tensor.shallow_clone()).as_mut_ptr() as u64,
            Optional(None) => 0,
            // SAFETY: the block is checked and fits a slot. C++ frees it with `free`'s allocator.
            Optional(Some(tensor)) => unsafe {
                let boxed = libc::malloc(size_of::<u64>()).cast::<u64>();
                assert!(!boxed.is_null());
                boxed.write(One(tensor).slot());
                boxed as u64
            },
            // SAFETY: the list is used only once libtorch has made it.
            List(tensors) => unsafe {
                let mut list = null_mut();
                assert_eq!(torch_new_list_reserve_size(tensors.len(), &mut list), 0);
                for tensor in tensors {
                    assert_eq!(torch_list_push_back(list, One(tensor).slot()), 0);
                }
                list as u64
            },
            Float(value) => f64::from(value).to_bits(),
            Flag(value) => value.into(),
        }
    }
}

/// # Safety
///
/// The operator takes exactly these arguments, and returns `RESULTS` tensors, which are no more.
unsafe fn call<const RESULTS: usize>(name: &CStr, arguments: &[Argument]) -> [Tensor; RESULTS] {
    let mut stack: Vec<u64> = arguments.iter().map(Argument::slot).collect();
    // SAFETY: libtorch reads the stack by the operator's signature, and leaves its results at the
    // bottom. Its handle is the owning pointer that `tch` wraps.
    unsafe {
        let status =
            torch_call_dispatcher(name.as_ptr(), c"".as_ptr(), stack.as_mut_ptr(), VERSION);
        assert_eq!(status, 0, "libtorch's {name:?} failed");
        std::array::from_fn(|at| Tensor::from_ptr(stack[at] as *mut _))
    }
}

/// Updates all the weights and moments at once, and scales the gradients in place.
pub(super) fn adam(step: AdamStep, [values, gradients, means, squares]: &[Vec<Tensor>; 4]) {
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
    // SAFETY: the lists, the rate, the betas, weight decay, epsilon, AMSGrad, whether to maximise,
    // the gradients' divisor and a flag for overflow; and no result.
    let [] = unsafe { call(c"aten::_fused_adam_", &arguments) };
}

/// From the two terms of the gates: the output, the next memory and the activated gates. CUDA only.
pub(super) fn lstm_cell([inputs, fed_back]: [&Tensor; 2], memory: &Tensor) -> [Tensor; 3] {
    let arguments = [
        One(inputs),
        One(fed_back),
        One(memory),
        Optional(None),
        Optional(None),
    ];
    // SAFETY: three tensors and two optional biases; and three results.
    unsafe { call(c"aten::_thnn_fused_lstm_cell", &arguments) }
}

/// From the gradients of the output and the next memory: those of the gates' inputs and of the
/// memory. CUDA only.
pub(super) fn lstm_cell_backward(
    gates: &Tensor,
    [memory, next]: [&Tensor; 2],
    [of_output, of_next]: [&Tensor; 2],
) -> (Tensor, Tensor) {
    let arguments = [
        Optional(Some(of_output)),
        Optional(Some(of_next)),
        One(memory),
        One(next),
        One(gates),
        Flag(false),
    ];
    // SAFETY: two optional gradients, three tensors and whether there are biases; and three results.
    let [of_gates, of_memory, _] =
        unsafe { call(c"aten::_thnn_fused_lstm_cell_backward_impl", &arguments) };
    (of_gates, of_memory)
}
