//! Shares several devices among many threads.

use std::sync::{Mutex, PoisonError, RwLock};

pub struct Pool<T> {
    devices: Vec<(T, RwLock<()>)>,
    /// How many turns are running or waiting on each device.
    loads: Mutex<Vec<usize>>,
    /// How many of them are shared turns that have begun.
    sharers: Mutex<Vec<usize>>,
}

/// Adds one to a device's count until it is dropped.
struct Claim<'a> {
    counts: &'a Mutex<Vec<usize>>,
    index: usize,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)[self.index] -= 1;
    }
}

impl<T> Pool<T> {
    /// There must be at least one device.
    pub fn new(devices: impl IntoIterator<Item = T>) -> Self {
        let devices: Vec<_> = devices.into_iter().map(|device| (device, RwLock::default())).collect();
        let zeros = || Mutex::new(vec![0; devices.len()]);
        Self { loads: zeros(), sharers: zeros(), devices }
    }

    /// Whether more than one turn is running on `device`. During a turn alone it never is.
    pub fn is_crowded(&self, device: &T) -> bool {
        let index = self.devices.iter().position(|(own, _)| std::ptr::eq(own, device));
        index.is_some_and(|index| self.sharers.lock().unwrap_or_else(PoisonError::into_inner)[index] > 1)
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.devices.iter().map(|(device, _)| device)
    }

    /// Runs `work` on the least busy device, beside the work of others.
    pub fn shared<'a, R>(&'a self, work: impl FnOnce(&'a T) -> R) -> R {
        let claim = self.claim(None);
        let (device, users) = &self.devices[claim.index];
        let _turn = users.read().unwrap_or_else(PoisonError::into_inner);
        self.sharers.lock().unwrap_or_else(PoisonError::into_inner)[claim.index] += 1;
        let _sharing = Claim { counts: &self.sharers, index: claim.index };
        work(device)
    }

    /// Runs `work` on a device that nobody else in this process uses meanwhile, and not on `suspect` if there is another.
    pub fn alone<'a, R>(&'a self, suspect: Option<&T>, work: impl FnOnce(&'a T) -> R) -> R {
        let claim = self.claim(suspect);
        let (device, users) = &self.devices[claim.index];
        let _turn = users.write().unwrap_or_else(PoisonError::into_inner);
        work(device)
    }

    fn claim(&self, suspect: Option<&T>) -> Claim<'_> {
        let mut loads = self.loads.lock().unwrap_or_else(PoisonError::into_inner);
        let is_suspect = |index: usize| suspect.is_some_and(|suspect| std::ptr::eq(suspect, &self.devices[index].0));
        let index = (0..loads.len()).min_by_key(|&index| (is_suspect(index), loads[index])).unwrap_or(0);
        loads[index] += 1;
        Claim { counts: &self.loads, index }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    #[test]
    fn work_at_the_same_time_is_spread_evenly() {
        let (pool, together) = (Pool::new(['a', 'b', 'c']), Barrier::new(6));
        let mut used = std::thread::scope(|scope| {
            let turn = || pool.shared(|&device| (together.wait(), device).1);
            [(); 6].map(|()| scope.spawn(turn)).map(|thread| thread.join().unwrap())
        });
        used.sort();
        assert_eq!(used, ['a', 'a', 'b', 'b', 'c', 'c']);
        assert_eq!(*pool.loads.lock().unwrap(), [0, 0, 0]);
    }

    #[test]
    fn a_second_try_moves_to_another_device_if_there_is_one() {
        let retry = |pool: Pool<char>| *pool.alone(Some(pool.shared(|device| device)), |device| device);
        assert_eq!([retry(Pool::new(['a', 'b'])), retry(Pool::new(['a']))], ['b', 'a']);
    }

    #[test]
    fn a_device_is_crowded_from_the_second_turn_on() {
        let pool = Pool::new(['a']);
        let is_crowded = |device| pool.is_crowded(device);
        let [one, two] = [pool.shared(is_crowded), pool.shared(|_| pool.shared(is_crowded))];
        assert_eq!([one, two, pool.alone(None, is_crowded)], [false, true, false]);
    }

    #[test]
    fn nobody_joins_a_turn_alone() {
        let pool = Pool::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
        let company = |users: &AtomicUsize| {
            let before = users.fetch_add(1, SeqCst);
            std::thread::yield_now();
            before + users.fetch_sub(1, SeqCst) - 1
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for _ in 0..200 {
                        pool.shared(company);
                        assert_eq!(pool.alone(None, |users| (company(users), pool.is_crowded(users))), (0, false));
                    }
                });
            }
        });
    }
}
