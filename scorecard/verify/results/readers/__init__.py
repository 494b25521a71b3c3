"""One reader for each kind of report. Each turns a ReportFile into the calls of a runner that it tells of."""
