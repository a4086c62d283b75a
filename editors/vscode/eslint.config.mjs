import js from "@eslint/js";

// The type checker knows each environment's globals.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
