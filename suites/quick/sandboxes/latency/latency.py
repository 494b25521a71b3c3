"""The hourly report of response times, in whole milliseconds. Cached responses often take 0."""


def summarize(samples):
    ordered = sorted(samples)
    middle = len(ordered) // 2
    median = ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2
    return {"count": len(ordered), "median": median, "worst": ordered[-1]}


def line(endpoint, samples):
    stats = summarize(samples)
    return f"{endpoint}: n={stats['count']}, median {stats['median']:g} ms, worst {stats['worst']} ms"


def report(samples_by_endpoint):
    return "\n".join(line(endpoint, samples) for endpoint, samples in sorted(samples_by_endpoint.items()))
