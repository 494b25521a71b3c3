# All that the loop says to a model, apart from an agent's system prompt. A run archives the parts that it uses.
tools:
  bash:
    description: >-
      Run a shell command and get its output. Each call starts in the project's folder, in a new shell with no
      terminal. Background processes keep running.
    required: [command]
    properties:
      command: {type: string}
  read:
    description: Read a text file, with line numbers. For a long file, ask for the part that you need.
    required: [path]
    properties:
      path: {type: string}
      offset: {type: integer, description: The first line to show. The file starts at 1.}
      limit: {type: integer, description: How many lines to show. The default is 2000.}
  write:
    description: Create a file, or replace all of its content. Missing folders are made.
    required: [path, content]
    properties:
      path: {type: string}
      content: {type: string}
  edit:
    description: Replace text in a file. `old` must match exactly, and only once unless `all` is true.
    required: [path, old, new]
    properties:
      path: {type: string}
      old: {type: string}
      new: {type: string}
      all: {type: boolean}
  grep:
    description: >-
      Search the content of files and get path:line:text. Folders of dependencies and of version control are skipped.
    required: [pattern]
    properties:
      pattern: {type: string, description: A POSIX extended regular expression.}
      path: {type: string, description: The file or folder to search. The default is the whole project.}
      glob: {type: string, description: "Search only the files that match, such as *.py."}
  glob:
    description: List the files whose path matches. Folders of dependencies and of version control are skipped.
    required: [pattern]
    properties:
      pattern: {type: string, description: "Such as src/**/*.{js,ts}. With no slash it matches a name in any folder."}
      path: {type: string, description: The folder to search. The default is the whole project.}
  delegate:
    description: >-
      Hand a piece of work to a sub-agent and get its report. It has your other tools and the same files, but sees
      nothing of this conversation. Use it to keep a long search out of your own context.
    required: [task]
    properties:
      task: {type: string, description: "All that it needs to know, and what to report."}
feedback:
  cut_off: Your reply was cut off at the output limit, so nothing in it was run. Try again with less in one reply.
  call_as_text: >-
    Format error: you wrote a tool call as text, so it was not run. Make the call through the tool-calling interface, or
    give your answer without one.
  malformed: "Format error: your tool call could not be read, so it was not run. Make the call again."
  open_fence: "Format error: your bash block has no closing fence, so nothing was run. Send it again, whole."
  no_block: >-
    Format error: nothing was run. To run a command, put it in a fenced block that opens with ```bash. If that was your
    answer, send it again.
  sub_agent: Another agent gave you this piece of its work. It will see only your last reply, so report everything there.
