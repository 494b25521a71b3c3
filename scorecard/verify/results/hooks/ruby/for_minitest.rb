module ScorecardHooks
  # Goes in front of the reporter that passes minitest's results on to all the others.
  module ForMinitest
    def start
      @scorecard_events = Events.start("minitest")
      super
    end

    def record(test)
      @scorecard_events&.result do
        status = test.passed? ? "passed" : "failed"
        status = "skipped" if test.skipped?
        # A spec's method is numbered by its position, which changes when a test is added above it.
        name = test.name.sub(/\Atest_\d{4}_(?!anonymous\z)/, "")
        file = Events.in_task(test.source_location.first)
        { id: "#{test.klass}##{name}", status: status, message: test.failure&.message, file: file }
      end
      super
    end

    def report
      @scorecard_events&.finish
      super
    end
  end
end
