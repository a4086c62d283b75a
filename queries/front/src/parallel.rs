//! Work on several threads. The database provides them.

use std::sync::OnceLock;

use crate::Db;

/// `work` on each item, with the results in order. With fewer than `fewest` items, waking threads would not pay.
pub fn map<T: Sync, R: Send + Sync>(
    db: &dyn Db,
    items: &[T],
    fewest: usize,
    work: impl Fn(&dyn Db, &T) -> R + Sync,
) -> Vec<R> {
    let work = |db: &dyn Db, item| {
        db.checkpoint();
        work(db, item)
    };
    if items.len() < fewest {
        return items.iter().map(|item| work(db, item)).collect();
    }
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    db.spread(items.len(), &|db, index| _ = results[index].set(work(db, &items[index])));
    results.into_iter().map(|result| result.into_inner().expect("every job has run")).collect()
}

/// The same for jobs of unequal `size`, where a large one at the end would leave the other threads idle.
pub(crate) fn map_largest_first<T: Sync, R: Send + Sync>(
    db: &dyn Db,
    items: &[T],
    size: impl Fn(&T) -> usize,
    work: impl Fn(&dyn Db, &T) -> R + Sync,
) -> Vec<R> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(size(&items[index])));
    let mut results = map(db, &order, 2, |db, &index| (index, work(db, &items[index])));
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
