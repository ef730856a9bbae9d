//! The stack of the Python interpreter that has called the driver, through functions that CPython has had since 3.9.
//!
//! They need the interpreter's lock. A thread that has let go of it may hold a lock of some library, for which the
//! present holder waits. So it is taken back only under pyopencl, which holds none, or if there is no other thread.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use libloading::os::unix::Library;

use super::{Frame, Owner};

const MOST_FRAMES: usize = 64;

type Pointer = *mut c_void;

macro_rules! interpreter {
    ($($field:ident = $($name:literal)|+: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        struct Interpreter {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        static INTERPRETER: LazyLock<Option<Interpreter>> =
            LazyLock::new(|| Some(Interpreter { $($field: [$($name),+].into_iter().find_map(find)?,)* }));
    };
}

interpreter! {
    is_initialised = "Py_IsInitialized": fn() -> c_int;
    own_thread = "PyGILState_GetThisThreadState": fn() -> Pointer;
    running_thread = "PyThreadState_GetUnchecked" | "_PyThreadState_UncheckedGet": fn() -> Pointer;
    may_hold_lock = "PyGILState_Check": fn() -> c_int;
    lock = "PyGILState_Ensure": fn() -> c_int;
    unlock = "PyGILState_Release": fn(c_int);
    main_interpreter = "PyInterpreterState_Main": fn() -> Pointer;
    first_thread = "PyInterpreterState_ThreadHead": fn(Pointer) -> Pointer;
    next_thread = "PyThreadState_Next": fn(Pointer) -> Pointer;
    error = "PyErr_Occurred": fn() -> Pointer;
    clear_error = "PyErr_Clear": fn();
    top_frame = "PyThreadState_GetFrame": fn(Pointer) -> Pointer;
    outer_frame = "PyFrame_GetBack": fn(Pointer) -> Pointer;
    code = "PyFrame_GetCode": fn(Pointer) -> Pointer;
    line = "PyFrame_GetLineNumber": fn(Pointer) -> c_int;
    attribute = "PyObject_GetAttrString": fn(Pointer, *const c_char) -> Pointer;
    utf8 = "PyUnicode_AsUTF8": fn(Pointer) -> *const c_char;
    release = "Py_DecRef": fn(Pointer);
}

fn find<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the fields have the types of CPython's interface, and an interpreter is never unloaded.
    unsafe { Library::this().get(name).ok().map(|function| *function) }
}

pub fn find_interpreter() {
    LazyLock::force(&INTERPRETER);
}

/// From the innermost up to the first of the program's own. `None` if this thread runs no Python code.
pub fn frames(is_pyopencl: impl FnOnce() -> bool) -> Option<Vec<Frame>> {
    let python = INTERPRETER.as_ref()?;
    // SAFETY: all but `frames` may be called without the lock, and they look into no other thread's state.
    unsafe {
        let own = Some((python.is_initialised)()).filter(|&is| is != 0).map(|_| (python.own_thread)());
        let own = own.filter(|own| !own.is_null())?;
        let is_alone =
            || (python.first_thread)((python.main_interpreter)()) == own && (python.next_thread)(own).is_null();
        // With several interpreters, `may_hold_lock` says yes to every thread.
        if (python.running_thread)() != own && ((python.may_hold_lock)() != 0 || !(is_alone() || is_pyopencl())) {
            return None;
        }
        let before = (python.lock)();
        let frames = (python.error)().is_null().then(|| python.frames(own));
        (python.unlock)(before);
        frames.filter(|frames| frames.iter().any(|frame| frame.owner != Owner::Binding))
    }
}

impl Interpreter {
    /// # Safety
    /// The calling thread is `thread`, holds the lock, and has no exception pending.
    unsafe fn frames(&self, thread: Pointer) -> Vec<Frame> {
        let mut frames = Vec::<Frame>::new();
        // SAFETY: each frame and each code object is a new reference, which is released after its last use.
        unsafe {
            let mut frame = (self.top_frame)(thread);
            while !frame.is_null() && frames.len() < MOST_FRAMES {
                let code = (self.code)(frame);
                let file = self.text(code, c"co_filename").unwrap_or_default();
                let (owner, line) = (owner(&file), u32::try_from((self.line)(frame)).unwrap_or(0));
                let function = self.text(code, c"co_name").filter(|name| !name.starts_with('<'));
                (self.release)(code);
                // What a test runner has called is the program, also where it is installed.
                let is_runner = ["/_pytest/", "/unittest/"].iter().any(|runner| file.contains(runner));
                if is_runner && let Some(test) = frames.last_mut().filter(|test| test.owner == Owner::Library) {
                    test.owner = Owner::Program;
                    break;
                }
                frames.push(Frame { file, line, function, owner });
                if owner == Owner::Program {
                    break;
                }
                let outer = (self.outer_frame)(frame);
                (self.release)(std::mem::replace(&mut frame, outer));
            }
            (self.release)(frame);
            (self.clear_error)();
        }
        frames
    }

    /// # Safety
    /// As for `frames`, and the object is alive.
    unsafe fn text(&self, object: Pointer, name: &CStr) -> Option<String> {
        // SAFETY: the bytes are copied while their string is held.
        unsafe {
            let string = (self.attribute)(object, name.as_ptr());
            let bytes = if string.is_null() { std::ptr::null() } else { (self.utf8)(string) };
            let text = (!bytes.is_null()).then(|| CStr::from_ptr(bytes).to_string_lossy().into_owned());
            (self.release)(string);
            (self.clear_error)();
            text
        }
    }
}

fn owner(file: &str) -> Owner {
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    let is_generated = name.starts_with('<') && !["<string>", "<stdin>"].contains(&name);
    let is_installed = ["/site-packages", "/dist-packages", "/lib/python3", "/lib64/python3"];
    if file.is_empty() || is_generated || folder.ends_with("/pyopencl") || folder.ends_with("-packages/pytools") {
        Owner::Binding
    } else if is_installed.iter().any(|part| folder.contains(part)) {
        Owner::Library
    } else {
        Owner::Program
    }
}
