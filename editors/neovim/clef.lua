-- Starts `clefc lsp` for Clef files. Put this in `plugin/` of your configuration. It needs Neovim 0.7 or later.

local client

vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = { "*.clef", "*.fidproj" },
  callback = function(event)
    local options = vim.bo[event.buf]
    if event.match:match("%.clef$") then
      options.filetype, options.commentstring, options.expandtab = "clef", "// %s", true
      options.omnifunc = "v:lua.vim.lsp.omnifunc"
    else
      options.filetype = "toml"
    end
    -- One server has all the projects.
    local config = { name = "clefc", cmd = { "clefc", "lsp" }, root_dir = vim.fn.getcwd() }
    if vim.lsp.start then
      vim.lsp.start(config, { bufnr = event.buf })
    else
      client = client or vim.lsp.start_client(config)
      vim.lsp.buf_attach_client(event.buf, client)
    end
  end,
})
