<?php
// Runs before every PHP script in the check, and gives PHPUnit the option --log-junit.

call_user_func(function () {
    $folder = getenv('SCORECARD_REPORTS');
    $arguments = isset($_SERVER['argv']) ? $_SERVER['argv'] : [''];
    if (!$folder || !preg_match('/^phpunit(-[\d.]+)?(\.phar)?$/', basename($arguments[0]))) {
        return;
    }
    putenv('SCORECARD_REPORTS');
    unset($_SERVER['SCORECARD_REPORTS'], $_ENV['SCORECARD_REPORTS']);

    // PHPUnit writes one such report at most, and the project's own comes first.
    if (preg_grep('/^--(log-junit|no-logging|version|help|list-)/', $arguments)) {
        return;
    }
    foreach (array_merge(glob('phpunit*.xml*'), preg_replace('/^--\w+=/', '', preg_grep('/\.xml/', $arguments))) as $file) {
        if (is_file($file) && preg_match('/<junit\b|type="junit"/', file_get_contents($file))) {
            return;
        }
    }
    $report = sprintf('%s/php.%.6F', $folder, microtime(true));
    array_splice($arguments, 1, 0, ['--log-junit', $report]);
    $_SERVER['argv'] = $GLOBALS['argv'] = $arguments;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($arguments);
});

// Our setting hides any earlier one, so that file is run here.
$scorecardHidden = '';
foreach (array_merge([php_ini_loaded_file()], explode(',', (string) php_ini_scanned_files())) as $scorecardFile) {
    $scorecardFile = trim((string) $scorecardFile);
    if ($scorecardFile && basename($scorecardFile) !== 'scorecard.ini') {
        $scorecardHidden = @parse_ini_file($scorecardFile)['auto_prepend_file'] ?? $scorecardHidden;
    }
}
if ($scorecardHidden) {
    require $scorecardHidden;
}
unset($scorecardHidden, $scorecardFile);
