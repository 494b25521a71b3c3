# shellcheck shell=sh
# COMMAND...: runs it on each report that Maven and Gradle write unasked. Files under `src` would be a project's samples.
sc_each_java_report() {
  for sc_build in pom.xml ./*.gradle ./*.gradle.kts ./*/pom.xml ./*/*.gradle ./*/*.gradle.kts; do
    [ -f "$sc_build" ] || continue
    find . \( -name src -o -name node_modules -o -name .git \) -prune -o -type f -name 'TEST-*.xml' \
      \( -path '*/target/surefire-reports/*' -o -path '*/target/failsafe-reports/*' -o -path '*/build/test-results/*' \) \
      -print | while IFS= read -r sc_file; do "$@" "$sc_file"; done || :
    break
  done
}
