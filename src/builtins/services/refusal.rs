//! Why the runtime does not do what a kernel asks.

macro_rules! refusals {
    ($($name:ident $code:literal $is_undefined:literal $sentence:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Refusal {
            $($name),*
        }

        impl Refusal {
            const ALL: &[(Refusal, i32, bool, &str)] = &[$((Refusal::$name, $code, $is_undefined, $sentence)),*];
        }
    };
}

// The first has the number 0, which is no finding. Those with `true` are undefined, and the others are failures for
// which a correct program may test.
refusals! {
    Exhausted -1 false "the pipe is empty or full";
    NoPipe -1 true "this is not a pipe that the launch was given";
    NoReservation -1 true "the reservation is invalid, or has been committed";
    BeyondReservation -1 true "the index of the packet is past the end of its reservation";
    LargePacket -1 true "the packet is larger than those that the pipe was created for";
    NoEvent -1 true "the event is invalid, or has been released";
    NoUserEvent -1 true "the event is not from create_user_event, or its status has been set before";
    PositiveStatus -1 true "the status of a user event can only be set to CL_COMPLETE or to a negative number";
    NoLaunch -1 true "the event is not from enqueue_kernel, and so has no times";
    InvalidQueue -102 false "nothing is enqueued, because the queue is null or no device queue of this device";
    InvalidRange -160 false "nothing is enqueued, because the block cannot run on this range";
    InvalidWaitList -57 false "nothing is enqueued, because the wait list has an invalid event or the wrong length";
    QueueFull -161 false "nothing is enqueued, because the device queue is full";
    EmptyLocal -51 false "nothing is enqueued, because the size of a local argument is 0";
    TooManyEvents -100 false "there is no event, because the device has no more: release those that are not needed";
    OutOfResources -5 false "nothing is enqueued, because the block needs more local memory than the device has";
}

impl Refusal {
    pub fn numbered(number: u64) -> Option<Refusal> {
        Refusal::ALL.get(usize::try_from(number).ok()?).map(|row| row.0)
    }

    /// What the builtin returns.
    pub fn code(self) -> i32 {
        Refusal::ALL[self as usize].1
    }

    pub fn is_undefined(self) -> bool {
        Refusal::ALL[self as usize].2
    }

    pub fn sentence(self) -> &'static str {
        Refusal::ALL[self as usize].3
    }
}
