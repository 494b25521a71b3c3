module ScorecardHooks
  # Writes the events that readers/events.py reads, for one call of a runner.
  class Events
    STARTED_IN = Dir.pwd
    TASK_FOLDER = File.join(File.realpath(ENV.fetch("SCORECARD_TASK_FOLDER", "/")), "")

    # Gives nil when another runner has started this one.
    def self.start(runner)
      folder = ENV.delete("SCORECARD_REPORTS")
      new(runner, folder) if folder
    rescue SystemCallError
      nil
    end

    def self.in_task(file)
      File.expand_path(file, STARTED_IN).delete_prefix(TASK_FOLDER) if file
    end

    def initialize(runner, folder)
      @folder = folder
      @process = Process.pid
      @call = Random.new_seed.to_s
      @file = File.open(File.join(folder, "ruby"), "ab")
      @file.sync = true
      write(runner: runner)
    end

    # The block gives the fields. A mistake in it costs the result, and never the tests.
    def result
      write(yield)
    rescue StandardError
      nil
    end

    def finish
      write(end: "")
      ENV["SCORECARD_REPORTS"] = @folder
    end

    private

    def write(fields)
      return unless Process.pid == @process

      pairs = fields.merge(call: @call).map { |key, value| "\"#{key}\":\"#{escaped(value)}\"" }
      @file.write("{#{pairs.join(",")}}\n")
    end

    def escaped(value)
      value.to_s[0, 4000].b.gsub(/[\x00-\x1f"\\]/n) { |byte| format("\\u%04x", byte.ord) }
    end
  end
end
