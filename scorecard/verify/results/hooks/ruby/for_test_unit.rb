module ScorecardHooks
  # Goes in front of the object that runs test-unit's suite for whichever display is in use.
  module ForTestUnit
    def run
      events = Events.start("test-unit")
      return super unless events

      faults = []
      add_listener(Test::Unit::TestResult::FAULT) { |fault| faults << fault }
      add_listener(Test::Unit::TestCase::STARTED_OBJECT) { ForTestUnit.record_strays(events, faults) }
      add_listener(Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        events.result { ForTestUnit.fields(test, faults) }
        faults.clear
      end
      result = super
      ForTestUnit.record_strays(events, faults)
      events.finish
      result
    end

    def self.fields(test, faults)
      fault = faults.find { |each| failure?(each) } || faults.find { |each| each.label != "Notification" }
      status = "passed"
      status = failure?(fault) ? "failed" : "skipped" if fault
      file = Events.in_task(test.method(test.method_name).source_location&.first)
      { id: "#{test.class.name}##{test.local_name}", status: status, message: fault&.message, file: file }
    end

    # Failures outside any test, as in a class's `startup`.
    def self.record_strays(events, faults)
      faults.select { |fault| failure?(fault) }.each do |fault|
        events.result { { id: fault.test_name, status: "failed", message: fault.message, kind: "load" } }
      end
      faults.clear
    end

    def self.failure?(fault)
      %w[Failure Error].include?(fault.label)
    end
  end
end
