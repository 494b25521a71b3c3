# Loaded first by every Ruby in the check. It hooks into a runner's class when that has been defined.
# It loads no library, since Bundler may want another version of it.
if ENV["SCORECARD_REPORTS"]
  %w[events for_rspec for_minitest for_test_unit].each { |name| require File.join(__dir__, name) }

  hooks = {
    "RSpec::Core::Reporter" => ScorecardHooks::ForRSpec,
    "Minitest::CompositeReporter" => ScorecardHooks::ForMinitest,
    "Test::Unit::UI::TestRunnerMediator" => ScorecardHooks::ForTestUnit
  }
  name_of = Module.instance_method(:name)
  TracePoint.new(:end) do |point|
    hook = hooks.delete(name_of.bind(point.self).call)
    point.self.prepend(hook) if hook
  end.enable
end
