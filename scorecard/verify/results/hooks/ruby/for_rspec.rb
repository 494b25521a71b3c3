module ScorecardHooks
  # Goes in front of RSpec's Reporter. An id has the example's description, since RSpec's own ids count positions.
  module ForRSpec
    def start(*)
      scorecard_events
      super
    end

    def example_finished(example)
      scorecard_events&.result do
        file = Events.in_task(example.metadata[:rerun_file_path])
        ending = example.execution_result
        status = { passed: "passed", failed: "failed" }.fetch(ending.status, "skipped")
        status = "xpassed" if ending.pending_fixed
        { id: "#{file} > #{example.full_description}", status: status, message: ending.exception&.message, file: file }
      end
      super
    end

    def notify_non_example_exception(error, description)
      scorecard_events&.result do
        file = Events.in_task(description[/while loading (.+)\.$/, 1])
        { id: file || description, status: "failed", message: error.message, file: file, kind: "load" }
      end
      super
    end

    def finish
      @scorecard_events&.finish if defined?(@scorecard_events)
      super
    end

    private

    def scorecard_events
      @scorecard_events = Events.start("rspec") unless defined?(@scorecard_events)
      @scorecard_events
    end
  end
end
