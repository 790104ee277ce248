"""One builder of a report for each subject."""
