const video = document.querySelector("video");
const canvas = document.querySelector("canvas");
const timeline = document.getElementById("timeline");
const cursor = document.getElementById("cursor");
const play = document.getElementById("play");
const frameCount = Number(timeline.dataset.frames);
const rateHz = Number(timeline.dataset.rateHz);
const readouts = [...document.querySelectorAll("output")].map((node) => [node, JSON.parse(node.dataset.values)]);

const clamp = (frame) => Math.max(0, Math.min(frameCount - 1, Math.floor(frame)));
const currentFrame = () => clamp(video.currentTime * rateHz);

function show() {
  const frame = currentFrame();
  cursor.style.left = `${(100 * (frame + 0.5)) / frameCount}%`;
  timeline.setAttribute("aria-valuenow", frame);
  for (const [node, values] of readouts) node.textContent = values[frame];
  play.textContent = video.paused ? "Play" : "Pause";
  if (canvas.offsetWidth) restack();
}

// A narrow screen shows the overview above the other two panels.
function restack() {
  const context = canvas.getContext("2d");
  const [width, height, top] = [video.videoWidth / 3, video.videoHeight, canvas.height - video.videoHeight];
  context.drawImage(video, 0, 0, width, top / 2, 0, 0, 2 * width, top);
  context.drawImage(video, width, 0, 2 * width, height, 0, top, 2 * width, height);
}

function follow() {
  show();
  if (!video.paused) requestAnimationFrame(follow);
}

function seek(frame) {
  video.currentTime = (clamp(frame) + 0.5) / rateHz;
  show();
}

function seekToPointer(event) {
  const box = timeline.getBoundingClientRect();
  seek((frameCount * (event.clientX - box.left)) / box.width);
}

function toggle() {
  // A pause that comes before playing has begun rejects the promise, which is no fault.
  if (video.paused) video.play().catch(show);
  else video.pause();
}

video.addEventListener("play", follow);
for (const type of ["pause", "timeupdate", "loadeddata", "seeked"]) video.addEventListener(type, show);
window.addEventListener("resize", show);
for (const node of [video.parentNode, play]) node.addEventListener("click", toggle);
timeline.addEventListener("click", seekToPointer);
timeline.addEventListener("pointermove", (event) => event.buttons && seekToPointer(event));
timeline.addEventListener("keydown", (event) => {
  const frames = { ArrowLeft: -1, ArrowRight: 1, Home: -frameCount, End: frameCount }[event.key];
  if (frames) seek(currentFrame() + frames);
  else if (event.key === " ") toggle();
  else return;
  event.preventDefault();
});
for (const button of document.querySelectorAll("[data-frame]")) {
  button.addEventListener("click", () => {
    seek(Number(button.dataset.frame));
    video.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
video.controls = false;
show();
