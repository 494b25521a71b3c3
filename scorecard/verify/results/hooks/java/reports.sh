# shellcheck shell=sh
# Prints the reports that Maven and Gradle write unasked. Files under `src` would be a project's own samples.
for sc_build in pom.xml ./*.gradle ./*.gradle.kts ./*/pom.xml ./*/*.gradle ./*/*.gradle.kts; do
  [ -f "$sc_build" ] || continue
  find . \( -name src -o -name node_modules -o -name .git \) -prune -o -type f -name 'TEST-*.xml' \
    \( -path '*/target/surefire-reports/*' -o -path '*/target/failsafe-reports/*' -o -path '*/build/test-results/*' \) \
    -print
  break
done
