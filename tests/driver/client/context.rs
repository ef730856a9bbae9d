//! A context with one queue, and the objects that are made in it.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Deref;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use cl_sys::*;

use super::object::zeros;
use super::{Kernel, Object, Plain, check, create, device, query, query_list, query_text};

pub type Queue = Object;
pub type Sampler = Object;

#[derive(Clone)]
pub struct Context {
    object: Arc<Object>,
    /// An in-order queue.
    pub queue: Arc<Queue>,
    messages: &'static Mutex<Vec<String>>,
}

/// A buffer or an image.
pub struct Memory {
    object: Object,
    queue: Arc<Queue>,
}

pub struct Program {
    object: Object,
    pub context: Context,
}

pub struct Event(Object);

macro_rules! objects {
    ($($ty:ty => $field:tt),*) => {$(
        impl Deref for $ty {
            type Target = Object;

            fn deref(&self) -> &Object {
                &self.$field
            }
        }
    )*};
}

objects!(Context => object, Memory => object, Program => object, Event => 0);

extern "C" fn note_message(message: *const c_char, _: *const c_void, _: usize, messages: *mut c_void) {
    // SAFETY: the driver passes a string, and the list that `Context::new` has leaked.
    let (message, messages) = unsafe { (CStr::from_ptr(message), &*messages.cast::<Mutex<Vec<String>>>()) };
    messages.lock().unwrap().push(message.to_string_lossy().into_owned());
}

fn new_queue(context: cl_context, device: cl_device_id, flags: cl_command_queue_properties) -> Queue {
    // SAFETY: it takes only handles.
    let raw = create(|code| unsafe { clCreateCommandQueue(context, device, flags, code) });
    Object::new(raw.unwrap(), clReleaseCommandQueue)
}

impl Default for Context {
    fn default() -> Context {
        Context::new()
    }
}

impl Context {
    pub fn new() -> Context {
        Context::of(&[device()])
    }

    /// Its queue is for the first device.
    pub fn of(devices: &[cl_device_id]) -> Context {
        let messages: &Mutex<_> = Box::leak(Box::default());
        let data = std::ptr::from_ref(messages).cast_mut().cast();
        let (count, list) = (devices.len() as u32, devices.as_ptr());
        // SAFETY: the list has this length, and the callback's data lives for ever.
        let raw = create(|code| unsafe { clCreateContext(null(), count, list, Some(note_message), data, code) });
        let object = Arc::new(Object::new(raw.unwrap(), clReleaseContext));
        Context { queue: Arc::new(new_queue(object.raw, devices[0], 0)), object, messages }
    }

    /// What the driver has told the context's callback since the last time, one message on each line.
    pub fn messages(&self) -> String {
        std::mem::take(&mut *self.messages.lock().unwrap()).join("\n")
    }

    pub fn new_queue(&self, flags: cl_command_queue_properties) -> Queue {
        new_queue(self.raw, device(), flags)
    }

    pub fn queue_on(&self, device: cl_device_id) -> Queue {
        new_queue(self.raw, device, 0)
    }

    pub fn device_queue(&self, is_default: bool, bytes: Option<u64>) -> Queue {
        let default = if is_default { CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
        let flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | default;
        let size = bytes.map_or([0; 2], |bytes| [CL_QUEUE_SIZE.into(), bytes]);
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, size[0], size[1], 0];
        // SAFETY: the list ends with a zero.
        let raw =
            create(|code| unsafe { clCreateCommandQueueWithProperties(self.raw, device(), properties.as_ptr(), code) });
        Object::new(raw.unwrap(), clReleaseCommandQueue)
    }

    pub fn pipe(&self, packet_bytes: u32, packets: u32) -> Memory {
        // SAFETY: there are no properties.
        self.adopt_memory(
            create(|code| unsafe { clCreatePipe(self.raw, 0, packet_bytes, packets, null(), code) }).unwrap(),
        )
    }

    pub fn finish(&self) {
        // SAFETY: it takes only a handle.
        check(unsafe { clFinish(self.queue.raw) });
    }

    pub fn user_event(&self) -> Event {
        // SAFETY: it takes only a handle.
        Event::adopt(create(|code| unsafe { clCreateUserEvent(self.raw, code) }).unwrap())
    }

    pub fn adopt_memory(&self, raw: cl_mem) -> Memory {
        Memory { object: Object::new(raw, clReleaseMemObject), queue: self.queue.clone() }
    }

    /// A buffer of `cl_ext_buffer_device_address` with undefined contents, and its address.
    pub fn addressed_buffer(&self, bytes: usize) -> (Memory, u64) {
        unsafe extern "system" {
            fn clCreateBufferWithProperties(
                context: cl_context,
                properties: *const u64,
                flags: u64,
                size: usize,
                host: *mut c_void,
                code: *mut cl_int,
            ) -> cl_mem;
        }
        let list = [opencl_sys::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];
        // SAFETY: the list ends with 0.
        let raw =
            create(|code| unsafe { clCreateBufferWithProperties(self.raw, list.as_ptr(), 0, bytes, null_mut(), code) });
        let (buffer, name) = (self.adopt_memory(raw.unwrap()), opencl_sys::CL_MEM_DEVICE_ADDRESS_EXT);
        // SAFETY: `query_list` gives room of the size that it says.
        let addresses = query_list(|size, room, ret| unsafe { clGetMemObjectInfo(buffer.raw, name, size, room, ret) });
        (buffer, addresses[0])
    }

    pub fn buffer<T: Plain>(&self, contents: &[T]) -> Memory {
        let (size, data) = (size_of_val(contents), contents.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads the slice.
        self.adopt_memory(
            create(|code| unsafe { clCreateBuffer(self.raw, CL_MEM_COPY_HOST_PTR, size, data, code) }).unwrap(),
        )
    }

    /// `format` is the channel order and the data type. `size` is as the region of the whole image would be.
    pub fn image<T: Plain>(
        &self,
        kind: cl_mem_object_type,
        format: [u32; 2],
        size: [usize; 3],
        texels: &[T],
    ) -> Memory {
        let format = cl_image_format { image_channel_order: format[0], image_channel_data_type: format[1] };
        let buffer = (kind == CL_MEM_OBJECT_IMAGE1D_BUFFER).then(|| self.buffer(texels));
        let desc = cl_image_desc {
            image_type: kind,
            image_width: size[0],
            image_height: size[1],
            image_depth: size[2],
            image_array_size: size[if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { 1 } else { 2 }],
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.as_ref().map_or(null_mut(), |buffer| buffer.raw),
        };
        let (flags, data) = if buffer.is_some() { (0, null()) } else { (CL_MEM_COPY_HOST_PTR, texels.as_ptr()) };
        // SAFETY: the driver only reads the texels, whose size is checked below.
        let raw =
            create(|code| unsafe { clCreateImage(self.raw, flags, &format, &desc, data.cast_mut().cast(), code) });
        let image = self.adopt_memory(raw.unwrap());
        assert_eq!(image.info::<usize>(CL_MEM_SIZE), size_of_val(texels));
        image
    }

    pub fn sampler(&self, normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Sampler {
        // SAFETY: it takes only a handle and numbers.
        let raw = create(|code| unsafe { clCreateSampler(self.raw, normalized.into(), addressing, filter, code) });
        Object::new(raw.unwrap(), clReleaseSampler)
    }

    pub fn adopt_program(&self, raw: cl_program) -> Program {
        Program { object: Object::new(raw, clReleaseProgram), context: self.clone() }
    }

    /// A program that is not built yet.
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program {
        let source = [source.as_ref(), &[0]].concat();
        let (text, length) = (source.as_ptr().cast(), source.len() - 1);
        // SAFETY: there is one string, which has this length.
        self.adopt_program(
            create(|code| unsafe { clCreateProgramWithSource(self.raw, 1, &text, &length, code) }).unwrap(),
        )
    }

    /// A program that is not built yet.
    pub fn spirv(&self, module: &[u8]) -> Result<Program, cl_int> {
        // SAFETY: the module has this length.
        let raw = create(|code| unsafe { clCreateProgramWithIL(self.raw, module.as_ptr().cast(), module.len(), code) });
        raw.map(|raw| self.adopt_program(raw))
    }

    /// A program that is not built yet.
    pub fn binary(&self, binary: &[u8]) -> Result<Program, cl_int> {
        let (length, bytes) = (binary.len(), binary.as_ptr());
        // SAFETY: there is one device, and one binary of this length.
        let raw = create(|code| unsafe {
            clCreateProgramWithBinary(self.raw, 1, &device(), &length, &bytes, null_mut(), code)
        });
        raw.map(|raw| self.adopt_program(raw))
    }

    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Program {
        self.source(source).built(options)
    }

    /// The log of a build that must fail.
    #[track_caller]
    pub fn build_errors(&self, source: impl AsRef<[u8]>, options: &str) -> String {
        let program = self.source(source);
        assert_eq!(program.build(options), CL_BUILD_PROGRAM_FAILURE);
        program.log()
    }

    /// Gives the program, which has the log, and the call's code.
    pub fn link(&self, options: &str, inputs: &[&Program]) -> (Program, cl_int) {
        let (options, mut code) = (CString::new(options).unwrap(), 1);
        let inputs: Vec<_> = inputs.iter().map(|input| input.raw).collect();
        let count = inputs.len() as u32;
        // SAFETY: the list has this length.
        let raw = unsafe {
            clLinkProgram(self.raw, 0, null(), options.as_ptr(), count, inputs.as_ptr(), None, null_mut(), &mut code)
        };
        assert!(!raw.is_null(), "clLinkProgram has failed with {code}: {}", self.messages());
        (self.adopt_program(raw), code)
    }
}

impl Memory {
    pub fn info<T: Plain>(&self, name: cl_mem_info) -> T {
        // SAFETY: `query` gives room of the size that it says.
        query(|size, room, size_ret| unsafe { clGetMemObjectInfo(self.raw, name, size, room, size_ret) })
    }

    /// The whole buffer.
    pub fn read<T: Plain>(&self) -> Vec<T> {
        let mut contents = zeros(self.info::<usize>(CL_MEM_SIZE) / size_of::<T>());
        let (size, room) = (size_of_val(&contents[..]), contents.as_mut_ptr() as *mut c_void);
        // SAFETY: the read blocks, and there is room for it.
        check(unsafe { clEnqueueReadBuffer(self.queue.raw, self.raw, CL_TRUE, 0, size, room, 0, null(), null_mut()) });
        contents
    }

    /// The texels of an image from its origin on.
    pub fn read_image<T: Plain>(&self, region: [usize; 3]) -> Vec<T> {
        // SAFETY: `query` gives room of the size that it says.
        let texel: usize =
            query(|size, room, ret| unsafe { clGetImageInfo(self.raw, CL_IMAGE_ELEMENT_SIZE, size, room, ret) });
        let mut texels = zeros::<T>((texel * region.iter().product::<usize>()).div_ceil(size_of::<T>()));
        let (queue, origin, room) = (self.queue.raw, [0; 3], texels.as_mut_ptr().cast());
        // SAFETY: the read blocks, and there is room for it.
        check(unsafe {
            clEnqueueReadImage(
                queue,
                self.raw,
                CL_TRUE,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                room,
                0,
                null(),
                null_mut(),
            )
        });
        texels
    }
}

impl Program {
    pub fn build(&self, options: &str) -> cl_int {
        let options = CString::new(options).unwrap();
        // SAFETY: the options are a C string.
        unsafe { clBuildProgram(self.raw, 0, null(), options.as_ptr(), None, null_mut()) }
    }

    #[track_caller]
    pub fn built(self, options: &str) -> Program {
        assert_eq!(self.build(options), CL_SUCCESS, "the build has failed:\n{}", self.log());
        self
    }

    /// `headers` are include names and sources.
    pub fn compile(&self, options: &str, headers: &[(&str, &str)]) -> cl_int {
        fn or_null<T>(list: &[T]) -> *const T {
            if list.is_empty() { null() } else { list.as_ptr() }
        }
        let options = CString::new(options).unwrap();
        let owned: Vec<_> =
            headers.iter().map(|(name, text)| (CString::new(*name).unwrap(), self.context.source(text))).collect();
        let (names, programs): (Vec<_>, Vec<_>) =
            owned.iter().map(|(name, program)| (name.as_ptr(), program.raw)).unzip();
        let (count, programs, names) = (headers.len() as u32, or_null(&programs), or_null(&names));
        // SAFETY: both lists have this length.
        unsafe { clCompileProgram(self.raw, 0, null(), options.as_ptr(), count, programs, names, None, null_mut()) }
    }

    #[track_caller]
    pub fn compiled(self, options: &str) -> Program {
        assert_eq!(self.compile(options, &[]), CL_SUCCESS, "the compile has failed:\n{}", self.log());
        self
    }

    pub fn specialise<T: Plain>(&self, id: u32, value: T) -> cl_int {
        unsafe extern "system" {
            fn clSetProgramSpecializationConstant(
                program: cl_program,
                id: u32,
                size: usize,
                value: *const c_void,
            ) -> cl_int;
        }
        // SAFETY: the value has this size.
        unsafe { clSetProgramSpecializationConstant(self.raw, id, size_of::<T>(), (&raw const value).cast()) }
    }

    pub fn log(&self) -> String {
        // SAFETY: `query_text` gives room of the size that it says.
        query_text(|size, room, ret| unsafe {
            clGetProgramBuildInfo(self.raw, device(), CL_PROGRAM_BUILD_LOG, size, room, ret)
        })
    }

    pub fn to_binary(&self) -> Vec<u8> {
        // SAFETY: `query_list` gives room of the size that it says.
        let sizes = query_list(|size, room, ret| unsafe {
            clGetProgramInfo(self.raw, CL_PROGRAM_BINARY_SIZES, size, room, ret)
        });
        let mut binary = vec![0; sizes[0]];
        let mut room = binary.as_mut_ptr();
        // SAFETY: there is one device, and room for its binary.
        check(unsafe {
            clGetProgramInfo(self.raw, CL_PROGRAM_BINARIES, size_of_val(&room), (&raw mut room).cast(), null_mut())
        });
        binary
    }

    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        let name = CString::new(name).unwrap();
        // SAFETY: the name is a C string.
        let raw = create(|code| unsafe { clCreateKernel(self.raw, name.as_ptr(), code) });
        Kernel::adopt(raw.unwrap_or_else(|_| panic!("{}", self.context.messages())), &self.context)
    }
}

impl Event {
    pub fn adopt(raw: cl_event) -> Event {
        Event(Object::new(raw, clReleaseEvent))
    }

    /// The event of an enqueue that ends with a wait list and an event.
    pub fn of(
        after: &[&Event],
        enqueue: impl FnOnce(u32, *const cl_event, *mut cl_event) -> cl_int,
    ) -> Result<Event, cl_int> {
        let (list, mut raw): (Vec<_>, _) = (after.iter().map(|event| event.raw).collect(), null_mut());
        match enqueue(list.len() as u32, if list.is_empty() { null() } else { list.as_ptr() }, &mut raw) {
            CL_SUCCESS => Ok(Event::adopt(raw)),
            code => Err(code),
        }
    }

    pub fn status(&self) -> cl_int {
        // SAFETY: `query` gives room of the size that it says.
        query(|size, room, ret| unsafe { clGetEventInfo(self.raw, CL_EVENT_COMMAND_EXECUTION_STATUS, size, room, ret) })
    }

    /// Gives the status with which it has ended.
    pub fn wait(&self) -> cl_int {
        // SAFETY: there is one event.
        let (code, status) = (unsafe { clWaitForEvents(1, &self.raw) }, self.status());
        assert_eq!(code, if status == CL_COMPLETE { CL_SUCCESS } else { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST });
        status
    }

    /// For a user event.
    pub fn set(&self, status: cl_int) {
        // SAFETY: it takes only a handle and a number.
        check(unsafe { clSetUserEventStatus(self.raw, status) });
    }
}
