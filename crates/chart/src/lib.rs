//! Sums and maxima over all trees of a sentence.
