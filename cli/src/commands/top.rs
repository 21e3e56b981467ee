//! `cltrace top`.

use super::inputs::Inputs;
use analysis::activity::Activity;
use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use output::top;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Top {
    #[command(flatten)]
    inputs: Inputs,
    /// The time from one screen to the next
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = collector::scope::delay)]
    interval: Duration,
    /// Print one screen, after one interval, as it does without a terminal
    #[arg(long)]
    once: bool,
}

/// The terminal's alternate screen, in raw mode. Dropping this restores the terminal.
struct Screen;

impl Screen {
    fn take() -> Result<Self> {
        terminal::enable_raw_mode()?;
        execute!(
            std::io::stdout(),
            terminal::EnterAlternateScreen,
            terminal::DisableLineWrap,
            cursor::Hide
        )?;
        Ok(Self)
    }

    fn draw(&self, text: &str, rows: u16) -> Result<()> {
        let (mut out, mut lines) = (std::io::stdout().lock(), text.lines());
        for row in 0..rows {
            queue!(out, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine))?;
            let line = if row + 1 == rows { "q quits" } else { lines.next().unwrap_or_default() };
            out.write_all(line.as_bytes())?;
        }
        Ok(out.flush()?)
    }

    /// True if the user wants to leave.
    fn wait(&self, time: Duration) -> Result<bool> {
        let Some(Event::Key(key)) = event::poll(time)?.then(event::read).transpose()? else {
            return Ok(false);
        };
        Ok(matches!(key.code, KeyCode::Char('q') | KeyCode::Esc)
            || (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(
            std::io::stdout(),
            cursor::Show,
            terminal::EnableLineWrap,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}

impl Top {
    pub fn execute(self) -> Result<()> {
        let (mut live, mut activity, mut last_refresh) =
            (self.inputs.follow()?, Activity::default(), None);
        let interval = self.interval.clamp(Duration::from_millis(50), Duration::from_secs(3600));
        let screen =
            (std::io::stdout().is_terminal() && !self.once).then(Screen::take).transpose()?;
        loop {
            let now = Instant::now();
            let seconds =
                last_refresh.replace(now).map(|before: Instant| (now - before).as_secs_f64());
            activity.begin_interval();
            live.advance(None, |event| {
                activity.add(event);
                Ok(())
            })?;
            match &screen {
                Some(screen) => {
                    let rows = match terminal::size() {
                        Ok((_, rows @ 2..)) => rows,
                        _ => 24,
                    };
                    let text = top::screen(&activity, &live, seconds, now, usize::from(rows) - 1);
                    screen.draw(&text, rows)?;
                    if screen.wait(interval)? {
                        return Ok(());
                    }
                }
                None if seconds.is_none() && !live.has_ended() => std::thread::sleep(interval),
                None => {
                    return Ok(std::io::stdout()
                        .write_all(top::screen(&activity, &live, seconds, now, 60).as_bytes())?);
                }
            }
        }
    }
}
