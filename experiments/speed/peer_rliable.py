import numpy as np
from rliable import library, metrics
from timing import seconds, serve


def intervals(scores, resamples):
    """Return the seconds that rliable takes for an interval, and its interquartile mean."""
    scores = np.array(scores)

    def work():
        return library.get_interval_estimates(
            {"a": scores}, lambda x: np.array([metrics.aggregate_iqm(x)]), reps=resamples
        )

    return seconds(work, 2), float(metrics.aggregate_iqm(scores))


if __name__ == "__main__":
    serve(intervals)
