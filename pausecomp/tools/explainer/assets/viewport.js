// A window on a picture that may be far larger: it scrolls, drags and zooms, and has a cursor for the keyboard.
// The picture is drawn anew for each position, in the window's own pixels, so that text keeps its size.

const ZOOM_STEP = 1.6;
const DRAG = 4; // pixels that the pointer must move before a click becomes a drag

// Every pair is [across, down]. A picture has:
//   id, label       the window's
//   size            in units of its own
//   before, after   margins in pixels
//   most            pixels for a unit at the largest zoom
//   centred         whether it is set in the middle of a window that it does not fill
//   wheel           whether the bare wheel zooms
//   draw(view)
//   itemAt(x, y), spot(item)    from the window's pixels to something in the picture or null, and back to units
//   home(), moved(item, by)     where the cursor starts, and where an arrow takes it
//   says(item), choose(item)
class Viewport {
  zoom = 0; // 0 shows the whole picture, and 1 has the scale `most`
  cursor = null;

  constructor(parent, picture) {
    this.picture = picture;
    const attributes = { id: picture.id, role: "application", "aria-label": picture.label, tabindex: 0 };
    this.box = html(parent, "div", { class: "viewport", ...attributes });
    this.sheet = html(this.box, "div");
    this.stage = html(this.sheet, "div", { class: "stage" });
    this.followPointer();
    this.box.addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
    this.box.addEventListener("scroll", () => this.redraw());
    addEventListener("scroll", () => this.cursor === null || this.redraw()); // the tooltip stays beside the cursor
    this.box.addEventListener("focus", () => this.box.matches(":focus-visible") && this.point(picture.home()));
    this.box.addEventListener("blur", () => this.point(null));
    // A frame in a notebook may have no width at first.
    new ResizeObserver(() => this.redraw()).observe(this.box);
  }

  buttons(parent) {
    const group = html(parent, "div", { class: "zoom" });
    button(group, { "aria-label": "Zoom out" }, () => this.zoomBy(1 / ZOOM_STEP), "−");
    button(group, { "aria-label": "Zoom in" }, () => this.zoomBy(ZOOM_STEP), "+");
    button(group, { "aria-label": "Fit the whole" }, () => this.zoomTo(0), "Fit");
  }

  // Geometry

  measure() {
    const { size, before, after, most, centred } = this.picture;
    const each = (axis) => [0, 1].map(axis);
    const { box, window: was } = this;
    const scrolled = () => [box.scrollLeft, box.scrollTop];
    this.window = [box.clientWidth, box.clientHeight];
    const range = each((k) => [box.scrollWidth, box.scrollHeight][k] - Math.max(this.window[k], was?.[k] ?? 0));
    const through = each((k) => scrolled()[k] / Math.max(range[k], 1));
    this.room = each((k) => Math.max(this.window[k] - before[k] - after[k], 1));
    this.least = each((k) => Math.min(this.room[k] / size[k], most[k]));
    this.scale = each((k) => this.least[k] * (most[k] / this.least[k]) ** this.zoom);
    const spare = each((k) => this.room[k] - size[k] * this.scale[k]);
    const [width, height] = each((k) => `${Math.floor(this.window[k] - Math.min(spare[k], 0) + 0.01)}px`);
    Object.assign(this.sheet.style, { width, height });
    Object.assign(this.stage.style, { width: `${this.window[0]}px`, height: `${this.window[1]}px` });
    // A window that changes its size stays as far through the picture as it was.
    if (String(was) !== String(this.window)) box.scrollTo(...each((k) => -through[k] * spare[k]));
    this.origin = each((k) => before[k] - scrolled()[k] + (centred ? Math.max(spare[k], 0) / 2 : 0));
  }

  x = (units) => this.origin[0] + units * this.scale[0];
  y = (units) => this.origin[1] + units * this.scale[1];
  units = (pixels) => pixels.map((at, k) => (at - this.origin[k]) / this.scale[k]);
  middle = () => this.room.map((room, k) => this.picture.before[k] + room / 2);

  // The least zoom that has a scale along an axis.
  zoomFor(scale, axis) {
    this.measure();
    const span = Math.log(this.picture.most[axis] / this.least[axis]);
    return span ? clamp(Math.log(scale / this.least[axis]) / span, 0, 1) : 0;
  }

  // Afterwards the point `units` is at `pixels`.
  zoomTo(zoom, pixels = this.middle(), units = this.units(pixels)) {
    this.zoom = clamp(zoom, 0, 1);
    this.measure();
    this.box.scrollBy(this.x(units[0]) - pixels[0], this.y(units[1]) - pixels[1]);
    this.redraw();
  }

  zoomBy(factor, pixels = this.anchor()) {
    const span = Math.max(...this.least.map((least, k) => Math.log(this.picture.most[k] / least)));
    if (span) this.zoomTo(this.zoom + Math.log(factor) / span, pixels);
  }

  // The buttons and keys zoom about the cursor or the selection, if that is in view.
  anchor() {
    const item = this.cursor ?? (state.selected === null ? null : this.picture.home());
    const pixels = item === null ? this.middle() : this.pixelsOf(item);
    return pixels.every((at, k) => at >= 0 && at <= this.window[k]) ? pixels : this.middle();
  }

  pixelsOf(item) {
    const [across, down] = this.picture.spot(item);
    return [this.x(across), this.y(down)];
  }

  // Scrolls an item into the middle, along each axis on which it is out of view.
  reveal(item) {
    this.measure();
    const off = this.pixelsOf(item).map((at, k) => at - this.middle()[k]);
    this.box.scrollBy(...off.map((by, k) => (Math.abs(by) > this.room[k] * 0.47 ? by : 0)));
    this.redraw();
  }

  redraw() {
    this.waiting ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.waiting);
    this.waiting = null;
    this.measure();
    this.picture.draw(this);
    if (this.cursor === null) return tooltip.refresh();
    const [{ left, top }, [x, y]] = [this.box.getBoundingClientRect(), this.pixelsOf(this.cursor)];
    tooltip.show(() => (this.cursor === null || this.quiet ? null : this.picture.says(this.cursor)), left + x, top + y);
  }

  // The keyboard

  point(item) {
    [this.cursor, this.quiet] = [item, false];
    if (item !== null) {
      this.reveal(item);
      this.measure();
      const y = this.box.getBoundingClientRect().top + this.pixelsOf(item)[1];
      scrollBy(0, y - clamp(y, 110, innerHeight - 40)); // a picture may be taller than the browser's window
    }
    this.draw();
  }

  press({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    const { picture } = this;
    const far = { Home: [-Infinity, 0], End: [Infinity, 0], PageUp: [-20, 0], PageDown: [20, 0] };
    const [by, factor] = [ARROWS[key] ?? far[key], { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[key]];
    if (key === "Escape") this.quiet = true;
    if (ctrlKey || metaKey || altKey) return false;
    if (shiftKey && ARROWS[key]) this.box.scrollBy(...by.map((sign, k) => (sign * this.room[k]) / 4));
    else if (by) this.point(this.cursor === null ? picture.home() : picture.moved(this.cursor, by));
    else if (factor) this.zoomBy(factor);
    else if (key === "0") this.zoomTo(0);
    else if (key === " " || key === "Enter") picture.choose(this.cursor ?? picture.home());
    else return false;
    return true;
  }

  // The pointer

  followPointer() {
    const { box, stage, picture } = this;
    const pixels = ({ clientX, clientY }) => {
      const { left, top } = stage.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    let [grabbed, dragged] = [null, false];
    stage.addEventListener("pointerdown", (event) => {
      [grabbed, dragged] = [event.pointerType === "touch" ? null : event, false];
      if (this.cursor !== null) this.point(null);
    });
    stage.addEventListener("pointermove", (event) => {
      const by = grabbed && event.buttons ? [grabbed.clientX - event.clientX, grabbed.clientY - event.clientY] : [0, 0];
      if (Math.hypot(...by) > (dragged ? 0 : DRAG)) {
        [grabbed, dragged] = [event, true];
        stage.setPointerCapture(event.pointerId);
        box.scrollBy(...by);
      }
      const under = () => (event.buttons ? null : picture.itemAt(...pixels(event)));
      stage.classList.toggle("over", under() !== null);
      tooltip.show(() => (under() === null ? null : picture.says(under())), event.clientX, event.clientY);
    });
    stage.addEventListener("pointerleave", () => tooltip.hide());
    stage.addEventListener("click", (event) => dragged || picture.choose(picture.itemAt(...pixels(event))));
    box.addEventListener("wheel", (event) => {
      // Once there is no more to zoom out of, the wheel goes back to scrolling the page.
      const zooms = picture.wheel && Math.abs(event.deltaY) > Math.abs(event.deltaX) && !event.shiftKey;
      if (!event.ctrlKey && !(zooms && (this.zoom > 0 || event.deltaY < 0))) return;
      event.preventDefault();
      const notches = clamp(-event.deltaY / (event.deltaMode ? 3 : event.ctrlKey ? 30 : 120), -1, 1);
      this.zoomBy(ZOOM_STEP ** notches, pixels(event));
    });
  }
}
