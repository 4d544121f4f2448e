//! Messages of samples and tags, written at random and then damaged.

use cuflow_core::Tag;

use super::source::parse;
use super::tag_header;
use crate::mutation::{fuzz, mutated};
use crate::pmt::fuzz::{depth_and_size, random_text, random_value};

#[test]
fn fuzzed_tag_headers_are_refused_or_fit_their_samples() {
    fuzz(1, |random| {
        let (items, item_size) = (random.usize(1..5), random.usize(1..5));
        let first = (u64::MAX - 4) >> random.u8(..64);
        let tag = |_| {
            let index = first + random.u64(..items as u64);
            Tag::new(index, random_text(random), random_value(random, 2))
        };
        let (tags, mut frame): (Vec<Tag>, _) = ((0..first % 4).map(tag).collect(), Vec::new());
        tag_header::write(&mut frame, first, &tags).unwrap();
        frame.extend(vec![7; items * item_size]);
        let (count, header) = parse(&frame, true, item_size).unwrap();
        let header = header.unwrap();
        assert_eq!((count, header.first_item, header.tags), (items, first, tags));

        let damaged = mutated(random, &frame);
        let Ok((count, Some(header))) = parse(&damaged, true, item_size) else { return };
        assert_eq!(header.size + count * item_size, damaged.len());
        let mut places = header.tags.iter().map(|tag| tag.index.checked_sub(header.first_item));
        assert!(places.all(|place| place.is_some_and(|place| place < count as u64)));
        let sizes = header.tags.iter().map(|tag| depth_and_size(&tag.value).1);
        assert!(sizes.sum::<usize>() <= header.size);
    });
}
