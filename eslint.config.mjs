import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build*/', '.deps/'] },
  js.configs.recommended,
  {
    // The page's scripts share one scope, whose names tsc checks.
    files: ['tools/export/page/*.js'],
    languageOptions: { sourceType: 'script' },
    rules: { 'no-undef': 'off', 'no-unused-vars': ['error', { vars: 'local' }] },
  },
  { files: ['tests/page/*.mjs'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
