-- Drives Neovim's own client as a user would. `editors.rs` checks the files that it saves.

local function await(what, condition)
  assert(vim.wait(60000, condition, 10), "never: " .. what)
end

local function steps()
  await("an error shows", function() return #vim.diagnostic.get(0) == 1 end)
  local found = vim.diagnostic.get(0)[1]
  local line = vim.api.nvim_buf_get_lines(0, found.lnum, found.lnum + 1, true)[1]
  assert(line:sub(found.col + 1, found.end_col) == "Motor.sped", vim.inspect(found))

  vim.api.nvim_buf_set_text(0, found.lnum, found.end_col - 2, found.lnum, found.end_col, {})
  vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.end_col - 2 })
  local place = vim.lsp.util.make_position_params(0, "utf-16")
  local responses = vim.lsp.buf_request_sync(0, "textDocument/completion", place, 60000)
  local label = select(2, next(responses)).result.items[1].label
  assert(label == "speed", label)

  vim.api.nvim_buf_set_text(0, found.lnum, found.end_col - 4, found.lnum, found.end_col - 2, { label })
  await("the error clears", function() return #vim.diagnostic.get(0) == 0 end)

  vim.bo.bufhidden = "hide"
  vim.lsp.buf.definition()
  await("the cursor jumps", function() return vim.fn.expand("%:t") == "Motor.clef" end)
  assert(vim.fn.expand("<cword>") == "speed")

  vim.lsp.buf.rename("velocity")
  await("the name changes", function() return vim.api.nvim_get_current_line() == "let velocity = 3" end)
  vim.cmd("wall")
end

local is_done, failure = pcall(steps)
io.stderr:write(failure or "")
vim.cmd(is_done and "qall!" or "cquit")
